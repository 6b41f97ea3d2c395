"""From a file's bytes to its table, and on to what the table holds. `files` adds the guards."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from service.core.base import Notice
from service.core.errors import Refusal
from service.ingest.decoding import decode
from service.ingest.delimited import read_delimited
from service.ingest.find_table import Table, find_table
from service.ingest.headers import count_required
from service.ingest.hole_lists import interpret_holes
from service.ingest.interpret import interpret
from service.ingest.schemas import Hints, HoleList, Intake, Outline, Sheet
from service.ingest.station_groups import unstack
from service.ingest.table_reader import TableReader
from service.ingest.text import as_text, quote
from service.ingest.vocabulary import HOLES, LOG, Vocabulary
from service.ingest.workbooks import is_workbook, read_workbook
from service.ingest.wrong_files import refuse_other_formats, refuse_other_text

_ROWS_OUTLINED = 5


def read_log(content: bytes, hints: Hints) -> Intake:
    with _table_of(content, hints, LOG) as (table, warnings):
        intake = interpret(table, hints)
    intake.warnings.extend(warnings)
    return intake


def read_holes(content: bytes, hints: Hints, blast_id: str | None = None) -> HoleList:
    with _table_of(content, hints, HOLES) as (table, warnings):
        holes = interpret_holes(table, hints, blast_id)
    holes.warnings.extend(warnings)
    return holes


def describe_file(content: bytes, hints: Hints) -> Outline:
    sheets = list(_sheets(content, hints))
    names = [sheet.name for sheet in sheets if sheet.name]
    tables = []
    for vocabulary in (LOG, HOLES):
        with suppress(Refusal):
            tables.append(_only_table(sheets, hints, vocabulary))
    if not tables:
        return Outline(names, [], [])
    table = max(
        tables, key=lambda t: count_required(t.headers, t.vocabulary) - len(t.vocabulary.required)
    )
    if table.vocabulary is LOG:
        table = unstack(TableReader(table, hints)).table
    width = len(table.headers)
    rows = [[*map(as_text, row), *[""] * width][:width] for row in table.rows[:_ROWS_OUTLINED]]
    return Outline(names, [header.label for header in table.headers], rows)


@contextmanager
def _table_of(
    content: bytes, hints: Hints, vocabulary: Vocabulary
) -> Iterator[tuple[Table, list[Notice]]]:
    """With a warning if its letters may be garbled. A question about columns then says so too."""
    table = _only_table(_sheets(content, hints), hints, vocabulary)
    if hints.encoding or table.sheet.encoding != "cp1252":
        yield table, []
        return
    texts = (cell for row in table.sheet.rows for cell in row if not str(cell).isascii())
    doubt = (
        f"The file was read as Windows-1252, which gives {quote(next(texts, ''))}. If that is "
        "garbled, send its `encoding`, such as `windows-1250`, `windows-1254` or `gbk`."
    )
    try:
        yield table, [Notice(code="assumed_encoding", message=doubt)]
    except Refusal as refusal:
        raise type(refusal)(refusal.code, f"{refusal.message} {doubt}") from None


def _sheets(content: bytes, hints: Hints) -> Iterable[Sheet]:
    if not content.strip():
        raise Refusal("empty_file", "The file is empty.")
    if is_workbook(content):
        return read_workbook(content, hints.sheet)
    refuse_other_formats(content)
    text, encoding = decode(content, hints.encoding)
    refuse_other_text(text)
    return [read_delimited(text, encoding)]


def _only_table(sheets: Iterable[Sheet], hints: Hints, vocabulary: Vocabulary) -> Table:
    named = [name for name in hints.columns.values() if isinstance(name, str)]
    tables = [table for sheet in sheets if (table := find_table(sheet, vocabulary, named))]
    if not tables:
        raise Refusal(
            "no_header",
            "No table was found. The file needs a row of headers, such as "
            f"`{','.join(vocabulary.required)}`, within its first 100 rows. CSV, TSV, xlsx, xls, "
            "xlsb and ods are read.",
        )
    ranks = [
        (bool(t.rows), min(count_required(t.headers, vocabulary, named), len(vocabulary.required)))
        for t in tables
    ]
    best = [table for table, rank in zip(tables, ranks, strict=True) if rank == max(ranks)]
    if len(best) > 1:
        names = ", ".join(quote(table.sheet.name) for table in best[:50])
        rest = ", then upload the others in turn" if vocabulary is LOG else ""
        raise Refusal(
            "sheet_needed",
            f"Sheets {names} could each hold the table. Send `sheet` with one of them{rest}.",
        )
    return best[0]
