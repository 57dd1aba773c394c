"""A page of four captioned panels. Matplotlib would take longer over it than the pipeline does."""

import functools
from collections.abc import Mapping
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..results import Array

PANEL_PX = 720, 540
PITCH_PX = 850, 640  # from one panel to the next
FIRST_PX = 20, 72
SIZE_PX = 1700, 1340
BAR_PX, TICK_PX, LEGEND_ROW_PX = 18, 6, 20


@functools.cache
def _font(size_px: int) -> ImageFont.FreeTypeFont:
    path = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size_px, layout_engine=ImageFont.Layout.BASIC)


class Sheet:
    """Pictures and colours are BGR. Places are pixels from the corner of the latest panel."""

    def __init__(self, title: str) -> None:
        self._page = Image.new("RGB", SIZE_PX, "white")
        self._pen, self._panels = ImageDraw.Draw(self._page), 0
        self._corner, self._size = (0, 0), SIZE_PX
        self.text(SIZE_PX[0] / 2, 10, title, "ma", 22)

    def picture(self) -> Array:
        return np.asarray(self._page)

    def panel(self, title: str, picture: Array) -> None:
        """It must fit in PANEL_PX."""
        row, column = divmod(self._panels, 2)
        self._corner = FIRST_PX[0] + column * PITCH_PX[0], FIRST_PX[1] + row * PITCH_PX[1]
        self._size, self._panels = picture.shape[1::-1], self._panels + 1
        self._page.paste(Image.fromarray(picture), self._corner)
        self.text(0, -8, title, "ls", 19)

    def text(self, x: float, y: float, text: str, anchor: str, size_px: int = 16) -> None:
        """`anchor` is as in Pillow."""
        self._pen.text(self._at(x, y), _line(text), "black", _font(size_px), anchor)

    def tag(self, x: float, y: float, text: str) -> None:
        """Light on dark, standing on this place."""
        half = _font(13).getlength(text) / 2 + 2
        self._box(x - half, y - 16, x + half, y, (40, 40, 40))
        self._pen.text(self._at(x, y - 3), text, "white", _font(13), "ms")

    def legend(self, entries: Mapping[str, tuple[int, ...]], below_px: int = 10) -> None:
        """In rows, of which three fit above the next panel."""
        x, y = 0.0, self._size[1] + below_px
        for name, colour in entries.items():
            if x + (length := _font(16).getlength(_line(name))) > PANEL_PX[0] and x:
                x, y = 0, y + LEGEND_ROW_PX
            self._box(x, y + 2, x + 26, y + 16, colour)
            self.text(x + 32, y, name, "la")
            x += length + 54

    def scale(self, colours: Array, ticks: Mapping[str, float]) -> None:
        """A bar of `colours` from the bottom up. Ticks are at shares of its height."""
        x, height = self._size[0] + 10, self._size[1]
        bar = cv2.resize(colours[::-1, None], (BAR_PX, height))
        self._page.paste(Image.fromarray(bar), (self._corner[0] + x, self._corner[1]))
        for name, share in ticks.items():
            y = (1 - share) * (height - 1)
            self._box(x + BAR_PX, y, x + BAR_PX + TICK_PX, y, (0, 0, 0))
            self.text(x + BAR_PX + TICK_PX + 4, y, name, "lm")

    def axes(self, across: Mapping[str, float], down: Mapping[str, float]) -> None:
        """Ticks under the panel and on its left."""
        for name, x in across.items():
            self._box(x, self._size[1], x, self._size[1] + TICK_PX, (0, 0, 0))
            self.text(x, self._size[1] + TICK_PX + 2, name, "ma")
        for name, y in down.items():
            self._box(-TICK_PX, y, 0, y, (0, 0, 0))
            self.text(-TICK_PX - 4, y, name, "rm")

    def _at(self, x: float, y: float) -> tuple[int, int]:
        return round(self._corner[0] + x), round(self._corner[1] + y)

    def _box(
        self, left: float, top: float, right: float, bottom: float, colour: tuple[int, ...]
    ) -> None:
        self._pen.rectangle((*self._at(left, top), *self._at(right, bottom)), colour)


def _line(text: str) -> str:
    """A file's name need not be UTF-8."""
    return " ".join(text.encode(errors="replace").decode().split())
