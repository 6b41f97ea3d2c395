"""From bytes to text."""

import codecs
from typing import NamedTuple

from charset_normalizer import from_bytes

from service.core.errors import Refusal
from service.ingest.text import quote

_UNNAMED = ["utf_8", "utf_16", "cp1252"]


class Text(NamedTuple):
    text: str
    encoding: str


def decode(content: bytes, encoding: str | None) -> Text:
    """`encoding` is the caller's word. Short files do not show which code page they are in."""
    allowed = [encoding] if encoding else _UNNAMED
    match = from_bytes(content, cp_isolation=allowed, threshold=1 if encoding else 0.2).best()
    if match is None:
        tried = quote(encoding) if encoding else "UTF-8, UTF-16 or Windows-1252"
        raise Refusal(
            "unreadable_file",
            f"The file is not a workbook, nor text in {tried}. Send its `encoding`, such as "
            "`windows-1250`, `windows-1251` or `gbk`, or save it as xlsx or as CSV UTF-8.",
        )
    return Text(str(match), codecs.lookup(match.encoding).name)
