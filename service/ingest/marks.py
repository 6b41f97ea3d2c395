"""Censoring that stands in a column of its own: a sign, a yes or no, or a remark."""

import re
from collections.abc import Callable
from statistics import median

from service.core.base import Notice
from service.core.readings import ABOVE, BELOW, EXACT
from service.ingest.cells import Marks, Value, censoring_said, may_tell_of_censoring, read_value
from service.ingest.column_mapping import Placement
from service.ingest.headers import Header
from service.ingest.schemas import Cell
from service.ingest.table_reader import TableReader
from service.ingest.text import as_text, list_lines, quote, squash, tokens
from service.ingest.vocabulary import understand

# What a cell may say besides BELOW, EXACT and ABOVE.
_EITHER_SIDE, _LEVEL, _HINTED, _UNREADABLE = range(2, 6)
_SIGNS = dict.fromkeys(("<", "<=", "≤", "＜"), BELOW) | dict.fromkeys((">", ">=", "≥", "＞"), ABOVE)
_WORDS = {"left": BELOW, "u": BELOW, "right": ABOVE, "censored": _EITHER_SIDE} | dict.fromkeys(
    ("exact", "measured", "observed", "detected", "triggered", "uncensored", "ok"), EXACT
)
_ANSWERS: dict[float, int] = {1: _EITHER_SIDE, 0: EXACT, -1: BELOW}
_RECORDED = {"trigger", "triggered", "detected", "detect", "didtrigger", "unittriggered"}
_OTHER_CHANNELS = {"airblast", "air", "mic", "frequency"}
_CLAUSE = re.compile(r"[,;:–—(] ?|\. | - | at [0-9]")
_LONGEST_REMARK = 300
_LONGEST_PHRASE = 3

_Reading = Callable[[Cell], int]


def apply_marks(
    reader: TableReader, placement: Placement, ppv: list[Value], reasons: list[str | None]
) -> None:
    """Censor the readings that other columns mark, in place."""
    for header, read in _marking_columns(reader, placement):
        cells = reader.cells[header.index]
        marks = {cell: mark for cell in dict.fromkeys(cells) if (mark := read(cell))}
        if not marks:
            continue
        middle = median([value.number for value in ppv if value.number] or [0])
        censored, hinted = [], []
        for row, (cell, value) in enumerate(zip(cells, ppv, strict=True)):
            if cell not in marks or value.censoring or value.kind not in ("number", "missing"):
                continue
            mark = _side(marks[cell], cell, value.number, middle)
            if mark == _UNREADABLE:
                reasons[row] = reasons[row] or f"The censoring ({quote(cell)}) is not known."
            elif mark == _HINTED:
                hinted.append(reader.table.lines[row])
            else:
                ppv[row] = Value(value.number or None, mark)
                censored.append(reader.table.lines[row])
        _report(reader, header, censored, hinted)


def _side(mark: int, cell: Cell, ppv: float | None, middle: float) -> int:
    """A plain "censored" is an overload among the higher readings. A level must be the PPV's."""
    if mark == _EITHER_SIDE:
        return ABOVE if (ppv or 0) > middle else BELOW
    if mark == _LEVEL:
        stated = read_value(cell, Marks("," if "," in str(cell) else "."))
        return stated.censoring if stated.number == ppv else _HINTED
    return mark


def _report(reader: TableReader, header: Header, censored: list[int], hinted: list[int]) -> None:
    if censored and not header.is_our_name:
        reader.describe(header, "censoring")
        message = (
            f"Column {quote(header.label)} marks the PPV on {list_lines(censored, 20)} as "
            'censored. If it does not, send `columns` as {"censoring": null}.'
        )
        reader.warnings.append(Notice(code="censored_by_column", message=message))
    if hinted:
        message = (
            f"Column {quote(header.label)} speaks of a missed trigger or an overload on "
            f"{list_lines(hinted, 20)}, but not plainly of the PPV, which was kept as it is. "
            "To censor it, write it as <0.5 or >31.7."
        )
        reader.warnings.append(Notice(code="unread_remarks", message=message))


def _marking_columns(reader: TableReader, placement: Placement) -> list[tuple[Header, _Reading]]:
    found: list[tuple[Header, _Reading]] = []
    for header in placement.fields.get("censoring", ()):
        reader.describe(header, "censoring")
        found.append((header, _by_header(reader, header) or _read_mark))
    if "censoring" in reader.hints.columns:
        return found
    ppv = placement.fields["ppv_mm_s"][0].index
    for header in (reader.table.headers[other.index] for other in placement.others):
        concepts = header.meaning.concepts
        if read := _by_header(reader, header):
            found.append((header, read))
        elif not concepts.isdisjoint({*_OTHER_CHANNELS, "derived"}):
            continue
        elif not concepts.isdisjoint({"remark", "trigger"}):
            found.append((header, _read_remark))
        elif _is_sign_of_ppv(reader, header, ppv):
            found.append((header, lambda cell: _SIGNS.get(as_text(cell), EXACT)))
        elif reader.columns[header.index].use == "ignored":
            found.append((header, _read_phrase))
    return found


def _is_sign_of_ppv(reader: TableReader, header: Header, ppv: int) -> bool:
    """A sign stands before its number, or after the PPV if no other number could own it."""
    if abs(header.index - ppv) != 1 or _SIGNS.keys().isdisjoint(reader.cells[header.index]):
        return False
    following = reader.table.headers[header.index + 1 : header.index + 2]
    return not any(h.meaning.use == "outcome" for h in following) or bool(header.spellings[0])


def _by_header(reader: TableReader, header: Header) -> _Reading | None:
    """For a header that asks a question, such as "Triggered?" or "Below trigger"."""
    text = header.spellings[0].replace("_", " ")
    question = squash(re.sub(r"\(.*\)|\b(y/n|flag|is)\b", "", text, flags=re.IGNORECASE))
    answers: dict[float, int]
    if question in _RECORDED:
        answers = {0: BELOW}
    elif side := read_value(question).censoring:
        answers = {1: side}
    else:
        return None
    if any(read_value(cell).number not in (None, 0, 1) for cell in set(reader.cells[header.index])):
        return None

    def read(cell: Cell) -> int:
        answer = 1 if as_text(cell).lower() in ("x", "✓") else read_value(cell).number
        return _read_remark(cell) if answer is None else answers.get(answer, EXACT)

    return read


def _read_mark(cell: Cell) -> int:
    """A cell of a column that holds nothing but censoring."""
    text, value = as_text(cell), read_value(cell)
    mark = _SIGNS.get(text) or censoring_said(text) or _WORDS.get(squash(text))
    if mark is not None:
        return mark
    if text.lower() in ("x", "*", "✓"):
        return _EITHER_SIDE
    if value.number is not None:
        return value.censoring or _ANSWERS.get(value.number, _UNREADABLE)
    return EXACT if value.kind == "missing" else _read_remark(cell) or _UNREADABLE


def _read_remark(cell: Cell) -> int:
    """A remark counts if it opens with the mark. "No trigger at the farm" may mean another."""
    text = as_text(cell)[:_LONGEST_REMARK]
    opening = _CLAUSE.split(text)[0]
    if not (may_tell_of_censoring(text) or censoring_said(opening)):
        return EXACT
    if not understand(text).concepts.isdisjoint(_OTHER_CHANNELS):
        return EXACT
    if (value := read_value(text)).censoring and (value.number or value.kind == "ambiguous"):
        return _LEVEL
    words = [word for word in tokens(opening) if not _is_subject(word)]
    # Alone in a remark, "trigger" and "over" say nothing.
    if words in (["trigger"], ["over"]):
        return BELOW if text[:1] == "<" else EXACT
    if mark := _SIGNS.get(text) or read_value(" ".join(words)).censoring:
        return mark
    words = tokens(text)
    lengths = range(2, _LONGEST_PHRASE + 1)
    phrases = (" ".join(words[i : i + n]) for n in lengths for i in range(len(words) - n + 1))
    is_hinted = "overload" in text.lower() or any(read_value(p).censoring for p in phrases)
    return _HINTED if is_hinted else EXACT


def _is_subject(word: str) -> bool:
    return word == "unit" or understand(word).concepts in ({"instrument"}, {"station"}, {"ppv"})


def _read_phrase(cell: Cell) -> int:
    """In a column of unknown purpose NT may be someone's initials, so only whole words count."""
    return _read_remark(cell) if len(squash(str(cell)[:_LONGEST_REMARK])) > len("DNT") else EXACT
