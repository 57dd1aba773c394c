"""A* over a grid, with 16 headings."""

import heapq
import math

import numpy as np

from ..jit import kernel
from ..results import Array

MOVES = np.array([(y, x) for y in range(-2, 3) for x in range(-2, 3) if math.gcd(y, x) == 1])


@kernel
def search(
    price: Array,
    clearance: Array,
    needed: float,
    start: tuple[int, int],
    goal: tuple[int, int],
    slack: float,
) -> Array:
    """The cheapest chain of (row, column) to `goal`, or to the nearest cell within `slack` of it.

    Empty if there is none. `price` is at least 1 a cell. A cell with less than the `needed`
    clearance is entered only on the way out from one with still less.
    """
    rows, columns = price.shape
    spent = np.full(price.size, np.inf)
    source = np.full(price.size, -1, np.int32)
    closed = np.zeros(price.size, np.bool_)
    spent[start[0] * columns + start[1]] = 0
    waiting = [(0.0, start[0] * columns + start[1])]
    end, shortfall = -1, slack
    while waiting and shortfall > 0:
        here = heapq.heappop(waiting)[1]
        if closed[here]:
            continue
        closed[here] = True
        y, x = here // columns, here % columns
        left = math.sqrt((y - goal[0]) ** 2 + (x - goal[1]) ** 2)
        if left < shortfall:
            end, shortfall = here, left
        for move in range(len(MOVES)):
            v, u = y + MOVES[move, 0], x + MOVES[move, 1]
            if not (0 <= v < rows and 0 <= u < columns) or closed[v * columns + u]:
                continue
            length = math.sqrt((v - y) ** 2 + (u - x) ** 2)
            escaping = clearance[y, x] < needed
            if escaping and (length > 1.5 or clearance[v, u] <= clearance[y, x]):
                continue
            total = spent[here] + length * (price[y, x] + price[v, u]) / 2
            if (escaping or clearance[v, u] >= needed) and total < spent[v * columns + u]:
                spent[v * columns + u], source[v * columns + u] = total, here
                ahead = math.sqrt((v - goal[0]) ** 2 + (u - goal[1]) ** 2)
                heapq.heappush(waiting, (total + ahead, v * columns + u))
    chain = []
    while end >= 0:
        chain.append(end)
        end = source[end]
    cells = np.array(chain[::-1], np.int64)
    return np.stack((cells // columns, cells % columns), axis=1)
