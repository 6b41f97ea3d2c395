"""Measure JSON as it arrives, since a few bytes of it can cost a hundred once they are parsed."""

import numpy as np

from service.core.errors import Refusal
from service.errors import TooLarge

MOST_DEPTH = 16
MOST_FIELDS = 1000

_NOT_MARKS = bytes(set(range(256)) - set(b'"[]{},'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1


class JsonOutline:
    """The brackets and commas that stand outside strings. Judging syntax is left to the parser."""

    def __init__(self, most_values: int, most_items: int) -> None:
        self._most_values, self._most_items = most_values, most_items
        self._marks = bytearray()
        self._commas = self._containers = 0
        self._in_string = False
        self._open_escape = b""

    def extend(self, chunk: bytes) -> None:
        if b"\0" in chunk:  # Python's parser would take it for UTF-16, whose quotes differ.
            raise Refusal("invalid_request", "body: Send JSON as UTF-8, with no NUL bytes.")
        text = self._open_escape + chunk
        if b"\\" in text:
            text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
        self._open_escape = b"\\" if text.endswith(b"\\") else b""
        # Quotes that stand side by side cancel out, which leaves few to split at.
        stretches = text.translate(None, _NOT_MARKS).replace(b'""', b"").split(b'"')
        marks = b"".join(stretches[self._in_string :: 2])
        self._in_string ^= len(stretches) % 2 == 0
        self._commas += marks.count(b",")
        self._containers += marks.count(b"[") + marks.count(b"{")
        _check(self._containers, self._most_items, "too_many_items", "objects and lists")
        _check(self._commas + self._containers, self._most_values, "too_many_values", "values")
        # Past this length the JSON has closed more than it opened, and the parser stops there.
        self._marks += marks[: 2 * self._most_values - len(self._marks)]

    def finish(self) -> None:
        marks = np.frombuffer(self._marks, np.uint8)
        steps = _STEPS[marks]
        depths = steps.cumsum(dtype=np.int32)
        deepest = depths.max(initial=0)
        _check(deepest, MOST_DEPTH, "too_deep", "levels of nesting")
        for depth in range(1, deepest + 1):
            # Each container at this depth leaves its opening bracket, then its commas.
            level = marks[(depths == depth) & (steps >= 0)]
            starts = np.flatnonzero(level != ord(","))
            lengths = np.diff(starts, append=len(level))
            fields = lengths[level[starts] == ord("{")].max(initial=0)
            _check(fields, MOST_FIELDS, "too_many_fields", "fields in one object")
            _check(lengths.max(initial=0), self._most_items, "too_many_items", "items in one list")


def _check(count: int, most: int, code: str, what: str) -> None:
    if count > most:
        raise TooLarge(code, f"The JSON has over {most:,} {what}, more than this route takes.")
