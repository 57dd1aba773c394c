"""Typed dataclasses from YAML and JSON files, with unknown keys and wrong types refused."""

import contextlib
import dataclasses
import difflib
import json
import re
import reprlib
import sys
import typing
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml

from .errors import InputError, naming

T = TypeVar("T")
MAX_TEXT_BYTES = 4 << 20


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads `1e-3` as text, `010` as 8 and `1:30` as 90, and lets a repeated key win."""

    def construct_whole(self, node: yaml.ScalarNode) -> int:
        return int(node.value, 0 if "x" in node.value else 10)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is repeated", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_whole)
_Loader.add_multi_constructor(
    "tag:yaml.org,2002:opencv-", lambda loader, _, node: loader.construct_mapping(node, deep=True)
)


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """A user's file, refused by name if it is absent or larger than `limit`."""
    with naming(path):
        if path.stat().st_size > limit:
            raise InputError(f"larger than the limit of {limit >> 20} MiB")
        return path.read_bytes()


def parse_yaml(text: bytes) -> Any:
    """The text may start with OpenCV's `%YAML:1.0` line, and hold its matrices."""
    try:
        return yaml.load(text.replace(b"%YAML:", b"#YAML:", 1), _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from error


@contextlib.contextmanager
def stored_json(path: Path, version: int, noun: str) -> Iterator[dict[str, Any]]:
    """A file that this package wrote. What fails while its entries are read is its fault."""
    with naming(path):
        try:
            content = json.loads(read_bytes(path))
            check_version(content.pop("format_version"), version)
            yield content
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"not {noun} ({error!r})") from error


def read_yaml(path: Path) -> dict[str, Any]:
    with naming(path):
        content = parse_yaml(read_bytes(path))
        if not isinstance(content, dict):
            raise InputError("expected 'key: value' lines")
    return content


def _nest(changes: Mapping[Any, Any]) -> dict[str, Any]:
    """`a.b: 1` is `a: {b: 1}`."""
    nested: dict[str, Any] = {}
    for dotted, value in changes.items():
        key, _, rest = str(dotted).partition(".")
        value = {rest: value} if rest else value
        if key in nested and not (
            isinstance(value, dict)
            and isinstance(nested[key], dict)
            and not value.keys() & nested[key]
        ):
            raise InputError(f"setting '{dotted}' is given twice")
        nested[key] = nested[key] | value if key in nested else value
    return nested


def check_keys(keys: Iterable[Any], known: Collection[str], noun: str, prefix: str = "") -> None:
    for key in keys:
        if key not in known:
            nearest = difflib.get_close_matches(str(key), known, n=1, cutoff=0)[0]
            raise InputError(f"unknown {noun} '{prefix}{key}'; the nearest is '{prefix}{nearest}'")


def check_version(stored: object, read: int) -> None:
    if str(stored) != str(read):
        raise InputError(f"format version {stored!r}; this release reads {read}")


def update(base: T, changes: Mapping[str, Any], prefix: str = "") -> T:
    """A copy of the dataclass `base` with `changes`, nested or dotted. Tables are merged by key."""
    kinds = typing.get_type_hints(type(base))
    values = {}
    for key, value in _nest(changes).items():
        check_keys([key], kinds, "setting", prefix)
        values[key] = _convert(value, kinds[key], getattr(base, key), prefix + key)
    return dataclasses.replace(base, **values)  # type: ignore[type-var]


def _convert(value: Any, kind: Any, current: Any, name: str) -> Any:
    is_table = typing.get_origin(kind) is dict
    if is_table or dataclasses.is_dataclass(kind):
        if not isinstance(value, Mapping):
            raise InputError(f"setting '{name}' must hold 'key: value' lines, not {value!r}")
        if not is_table:
            return update(current or kind(), value, name + ".")
        item = typing.get_args(kind)[1]
        return current | {
            key: _convert(entry, item, current.get(key), f"{name}.{key}")
            for key, entry in _nest(value).items()
        }
    if kind == tuple[str, ...]:
        texts = [value] if isinstance(value, str) else value
        if not (isinstance(texts, Sequence) and all(isinstance(text, str) for text in texts)):
            raise InputError(f"setting '{name}' must be a list of texts, not {reprlib.repr(value)}")
        return tuple(filter(None, texts))  # ROS's files cannot hold an empty list, but only [""]
    if kind is float and type(value) in (int, float) and abs(value) <= sys.float_info.max:
        return float(value)
    if type(value) is not kind or kind is float:
        wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        raise InputError(f"setting '{name}' must be {wanted[kind]}, not {value!r}")
    return value
