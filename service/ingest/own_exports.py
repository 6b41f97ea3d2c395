"""A dataset's records.csv, sent back as a log."""

from dataclasses import replace

from service.ingest.find_table import Table
from service.ingest.vocabulary import Meaning

BOOKKEEPING = ("part", "line", "status", "reason", "flag")
_STATUS = BOOKKEEPING.index("status")


def without_bookkeeping(table: Table) -> Table:
    """Its first columns are no inputs, and a row that was rejected or excluded stays out."""
    first, rest = table.headers[: len(BOOKKEEPING)], table.headers[len(BOOKKEEPING) :]
    if tuple(header.label for header in first) != BOOKKEEPING:
        return table
    rejected = {
        line: "The row was rejected in the dataset that it was exported from."
        for line, row in zip(table.lines, table.rows, strict=True)
        if "rejected" in row[_STATUS : _STATUS + 1]
    }
    ignored = [replace(header, meaning=Meaning("ignored")) for header in first]
    return replace(table, headers=ignored + rest, faults=table.faults | rejected)
