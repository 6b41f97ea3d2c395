"""Whether a log's PPV is the largest component or the vector sum.

The vector sum is never the smaller. So taking it for a component errs on the safe side, and the
reverse is never done.
"""

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.readings import EXACT
from service.ingest.column_mapping import Fields
from service.ingest.details import compare_with_components, measures
from service.ingest.schemas import COMPONENTS, Cell, Entries, PpvKind
from service.ingest.table_reader import TableReader
from service.ingest.text import as_text, quote, tokens
from service.ingest.vocabulary import understand


def settle_kind(reader: TableReader, fields: Fields, entries: Entries) -> PpvKind | None:
    """None where nothing says. A caller who wants components gets those that the rows have."""
    wanted, (ppv, *others) = reader.hints.ppv_kind, fields["ppv_mm_s"]
    if others:
        shown: str | None = "component"
    elif "ppv_kind" in fields and (kind := _from_column(reader, fields, entries)):
        return kind
    elif ppv.meaning.name == "vector_sum":
        shown = "vector"
    else:
        shown = compare_with_components(entries)
    is_named = any(key.startswith("ppv_") and key != "ppv_kind" for key in reader.hints.columns)
    if shown == "neither" and not (is_named or ppv.is_our_name):
        raise Refusal(
            "columns_needed",
            f"Column {quote(ppv.label)} is neither the largest of the components beside it nor "
            'their vector sum. Send `columns` with "ppv_mm_s" as that header to use it all the '
            "same, or as a list of the components' headers.",
        )
    if wanted == "vector" and shown == "component":
        raise Refusal(
            "no_vector_sum",
            "The PPV is the largest component. Components peak at different moments, so they do "
            "not give the vector sum. Leave out `ppv_kind` to use the largest, or name a column "
            "of vector sums in `columns`.",
        )
    if wanted == "component" and shown == "vector" and not is_named:
        _use_components(reader, entries, ppv.label)
    return wanted or ("vector" if shown == "vector" else "component" if others else None)


def _use_components(reader: TableReader, entries: Entries, label: str) -> None:
    columns = [measures(entries).get(name) for name in COMPONENTS]
    if not all(columns):
        return
    for row, components in enumerate(zip(*filter(None, columns), strict=True)):
        if all(components) and entries.ppv_mm_s[row] and entries.censoring[row] == EXACT:
            entries.ppv_mm_s[row] = max(filter(None, components))
    message = f"Column {quote(label)} is the vector sum, so the largest component was used instead."
    reader.warnings.append(Notice(code="assumed_column", message=message))


def _from_column(reader: TableReader, fields: Fields, entries: Entries) -> PpvKind | None:
    (header,) = fields["ppv_kind"]
    cells = reader.cells[header.index]
    kinds = {cell: _kind_named(cell) for cell in dict.fromkeys(cells)}
    found, wanted = set(filter(None, kinds.values())), reader.hints.ppv_kind
    reader.describe(header, "ppv_kind" if found else None)
    if not found:
        return None
    reader.report_bad_cells(header, [kinds[cell] for cell in cells])
    if len(found) > 1 and not wanted:
        raise Refusal(
            "ppv_kind_needed",
            f"Column {quote(header.label)} has both components and vector sums. Send `ppv_kind` "
            "as `component` to use every row, which errs on the safe side, or as `vector` to use "
            "only the vector sums.",
        )
    kind = wanted or found.pop()
    for row, cell in enumerate(cells):
        if (kind, kinds[cell]) == ("vector", "component"):
            entries.reason[row] = entries.reason[row] or "The PPV is a component, not a vector sum."
    return kind


def _kind_named(cell: Cell) -> PpvKind | None:
    text = as_text(cell)
    name = understand(text).name
    if name == "vector_sum":
        return "vector"
    is_component = any(word.startswith("compo") or word == "pcpv" for word in tokens(text))
    return "component" if is_component or name == "component" else None
