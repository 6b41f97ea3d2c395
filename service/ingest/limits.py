"""How much one upload may hold, and which values can be readings."""

from service.errors import TooLarge

MAX_FILE_BYTES = 64 * 2**20
MAX_UNPACKED_BYTES = 768 * 2**20
MAX_ROWS = 250_000
MAX_HOLES = 10_000
MAX_LINES = 2**21  # Blank ones too: a spreadsheet may write out all of its million rows.
MAX_COLUMNS = 200
MAX_CELLS = 6_000_000
MAX_LABEL_LENGTH = 200
MAX_READER_BYTES = 2**30
MAX_READER_SECONDS = 90

# Far wider than any real blast. They keep logs, squares and sums of the values finite.
READING_RANGES = {"distance_m": (1e-3, 1e6), "charge_kg": (1e-4, 1e7), "ppv_mm_s": (1e-6, 1e5)}
LARGEST_INPUT = 1e12


def check_shape(rows: int, columns: int) -> None:
    for count, limit, noun in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise TooLarge(
                f"too_many_{noun}",
                f"The table has over {limit:,} {noun}. Remove what is not needed, including stray "
                "cells far from the readings.",
            )
