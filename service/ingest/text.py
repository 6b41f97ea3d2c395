"""Users' text, made fit to store and to compare."""

import re
import unicodedata

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_INVISIBLE = re.compile(r"[\u200b\u200e\u200f\u2060\ufeff]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_UNSPACED_SCRIPTS = r"\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED_SCRIPTS}]+|\d+|[^\W\d_{_UNSPACED_SCRIPTS}]+")
_UNSPACED = re.compile(f"[{_UNSPACED_SCRIPTS}]")
_SPELLED_OUT = str.maketrans(
    {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "√": " sqrt ", "#": " no ", "º": ""}
)
_QUOTED_LENGTH = 60
_NO_LABEL = {"", "-", "--", "NA", "N/A", "n/a", "#N/A", "#REF!", "#VALUE!", "nan", "NaN", "NULL"}


def tidy(text: str) -> str:
    """One line, single spaces, composed accents and no control characters."""
    if text.isascii() and text.isprintable():
        return " ".join(text.split())
    visible = _CONTROLS.sub(" ", _INVISIBLE.sub("", text))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def tokens(text: str) -> list[str]:
    """The words and numbers of a text, without case or accents."""
    spaced = _CAMEL_HUMP.sub(" ", text).casefold().translate(_SPELLED_OUT)
    if spaced.isascii():
        return _TOKEN.findall(spaced)
    letters = unicodedata.normalize("NFKD", spaced).casefold()
    return _TOKEN.findall("".join(c for c in letters if not unicodedata.combining(c)))


def split_words(text: str) -> list[str]:
    """Words, numbers and what stands between them, as written. Joined, they give the text."""
    return [p for hump in _CAMEL_HUMP.split(text) for p in re.split(f"({_TOKEN.pattern})", hump)]


def squash(text: str) -> str:
    """A key that is the same whatever the case, accents, spacing and punctuation."""
    return "".join(tokens(text))


def is_unspaced(word: str) -> bool:
    """Whether the word is in a script that puts no spaces between words."""
    return _UNSPACED.match(word) is not None


def quote(cell: object) -> str:
    """A cell as a message shows it."""
    text = tidy(f"{cell:g}" if isinstance(cell, float) else str(cell))
    return f"'{text[:_QUOTED_LENGTH]}…'" if len(text) > _QUOTED_LENGTH else f"'{text}'"


def list_lines(lines: list[int], most: int = 100) -> str:
    """Ascending line numbers as `lines 3, 7-9`."""
    runs: list[list[int]] = []
    lines = list(dict.fromkeys(lines))
    for line in lines:
        if runs and line == runs[-1][-1] + 1:
            runs[-1].append(line)
        else:
            runs.append([line])
    shown = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:most]]
    hidden = sum(map(len, runs[most:]))
    noun = "line" if len(lines) == 1 else "lines"
    return f"{noun} {', '.join(shown)}" + (f" and {hidden:,} more" if hidden else "")


def as_text(cell: str | float) -> str:
    """A workbook holds the label 12 as 12.0."""
    return tidy(f"{cell:.15g}" if isinstance(cell, float) else cell)


def as_label(cell: str | float) -> str | None:
    """None for a cell that stands for no name."""
    text = as_text(cell)
    return None if text in _NO_LABEL else text


def fold_name(name: str) -> str:
    """The form in which names of a station or a blast match, as "School" and "school." do."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold().rstrip(".")
