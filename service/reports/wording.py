"""Say to an engineer what the API says to a program."""

import re

_TERMS = {
    "auto": "automatic blend",
    "blast_id": "blast",
    "charge": "charge per delay",
    "features": "blast design inputs",
    "gsi": "GSI",
    "ppv": "PPV",
    "ppv_kind": "kind of PPV",
    "rmr": "RMR",
    "rqd": "RQD",
    "ucs": "UCS",
    "usbm": "USBM law",
}
_UNITS = {
    "mm_s": "mm/s",
    "in_s": "in/s",
    "kg_m3": "kg/m³",
    "m3": "m³",
    "mpa": "MPa",
    "hz": "Hz",
    "db": "dB",
} | {symbol: symbol for symbol in ("m", "mm", "ft", "kg", "lb", "ms")}
_WITH_UNIT = re.compile(rf"(.+?)_({'|'.join(_UNITS)})")
_FIELD = re.compile(rf"`([^`]*)`|(?<![\w'])([a-z][a-z_]*_(?:{'|'.join(_UNITS)}))(?![\w'])")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])")
_REQUEST = re.compile(r"\b(GET|POST|PUT|DELETE) [/{]")


def term(name: str) -> str:
    """`charge_kg` is "charge per delay"."""
    stem = match[1] if (match := _WITH_UNIT.fullmatch(name)) else name
    return _TERMS.get(stem, re.sub("_+", " ", stem))


def label(name: str) -> str:
    """`burden_m` is "Burden, m"."""
    words = term(name)
    unit = f", {_UNITS[match[2]]}" if (match := _WITH_UNIT.fullmatch(name)) else ""
    return f"{words[:1].upper()}{words[1:]}{unit}"


def plain(message: str) -> str:
    """Without the sentences that say which request to send, and with words for fields' names."""
    kept = [text for text in _SENTENCE_END.split(message) if not _REQUEST.search(text)]
    return _FIELD.sub(_in_words, " ".join(kept) or message)


def _in_words(field: re.Match[str]) -> str:
    name = field[2] or field[1]
    return term(name) if field.start() else label(name)
