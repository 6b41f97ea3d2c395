"""Say to an engineer what the API says to a program."""

import re
from collections.abc import Iterable
from functools import partial

from service.reports.numbers import span
from service.reports.units import METRIC, Units

_TERMS = {
    "auto": "automatic blend",
    "ann": "back-propagation network",
    "elm": "extreme learning machine",
    "mpmr": "minimax probability machine",
    "general": "law with free exponents",
    "indian-standard": "Indian Standard law",
    "ambraseys-hendron": "Ambraseys–Hendron law",
    "langefors-kihlstrom": "Langefors–Kihlström law",
    "ghosh-daemen": "Ghosh–Daemen law",
    "blast_id": "blast",
    "charge": "charge per delay",
    "features": "blast design inputs",
    "gsi": "GSI",
    "limit": "PPV limit",
    "limits": "PPV limits",
    "limit_db": "airblast limit",
    "n_holes": "number of holes",
    "ppv": "PPV",
    "ppv_kind": "kind of PPV",
    "rmr": "RMR",
    "rqd": "RQD",
    "ucs": "UCS",
    "usbm": "USBM law",
} | {f"{name}-ann": f"{name.upper()} network" for name in ("ssa", "ga", "pso", "bbo", "direct")}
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
_BARE_NAME = rf"[a-z][a-z_]*_(?:{'|'.join(_UNITS)})|gsi|rmr|rqd|n_holes"
_FIELD = re.compile(rf"`([^`]*)`|(?<![\w'])({_BARE_NAME})(?![\w'])")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])")
_REQUEST = re.compile(r'\b(GET|POST|PUT|DELETE) [/{]|\{"')
_PHRASES = {"Send null": "Leave it blank", "Send ": "Give ", ", send ": ", give "}
# A field and its imperial twin come to the same words.
_TWINS = re.compile(r"\b(PPV limits?|distances?|charge per delay)(?:,| or| and) \1\b")
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]\d+)?"
_RANGE = re.compile(rf"\b(\w+)( is outside .{{0,300}}?, )({_NUMBER}) to ({_NUMBER})")
_COUNTED = re.compile(r"\b([\d,]+) (\w+)\(s\)( \w+|)")
_SINGULAR = {" are": " is", " were": " was", " have": " has", " contradict": " contradicts"}
_ADVICE = re.compile(r"^(Send|Set) `|^Not placed")


def term(name: str) -> str:
    """`charge_kg` is "charge per delay"."""
    stem = match[1] if (match := _WITH_UNIT.fullmatch(name)) else name
    return _TERMS.get(name) or _TERMS.get(stem) or re.sub("_+", " ", stem)


def title(name: str) -> str:
    words = term(name)
    return words[:1].upper() + words[1:]


def label(name: str) -> str:
    """`burden_m` is "Burden, m"."""
    match = _WITH_UNIT.fullmatch(name)
    return f"{title(name)}, {_UNITS[match[2]]}" if match else title(name)


def plain(message: str, units: Units = METRIC) -> str:
    """Without the sentences that say which request to send, and with words for fields' names."""
    text = _RANGE.sub(partial(_range_in, units), _without(_REQUEST, message))
    text = _COUNTED.sub(_counted, text)
    for for_programs, for_people in _PHRASES.items():
        text = text.replace(for_programs, for_people)
    return _TWINS.sub(r"\1", _FIELD.sub(_in_words, text))


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _counted(found: re.Match[str]) -> str:
    number, noun, verb = found.groups()
    return f"1 {noun}{_SINGULAR.get(verb, verb)}" if number == "1" else f"{number} {noun}s{verb}"


def _range_in(units: Units, found: re.Match[str]) -> str:
    name, middle, *ends = found.groups()
    if not (unit := units.of_input(name)):
        return found[0]
    low, high = (unit.of(float(end)) for end in ends)
    return f"{term(name) if found.start() else title(name)}{middle}{span(low, high, 4)} {unit}"


def without_advice(question: str) -> str:
    """For a question that a form answers, so that it need not say which field to send."""
    return _without(_ADVICE, question)


def _without(pattern: re.Pattern[str], message: str) -> str:
    sentences = _SENTENCE_END.split(message)
    return " ".join(text for text in sentences if not pattern.search(text)) or message


def _in_words(field: re.Match[str]) -> str:
    name = field[2] or field[1]
    return term(name) if field.start() else label(name)
