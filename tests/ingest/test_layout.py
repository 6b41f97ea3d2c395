"""Finding the table among whatever else a file holds."""

import pytest

from tests.support.logs import HEADER, ROWS, as_csv, as_xlsx

DISTANCES = [row[2] for row in ROWS]


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
def test_every_line_is_a_reading_or_is_listed(read, write):
    intake = read(
        write(
            [
                ["Distance, charge and PPV at the north pit"],
                ["Exported by", "DesignMatrix office"],
                [],
                HEADER,
                ["", "", "m", "kg", "mm/s"],
                *ROWS[:3],
                ["# moved the geophone", 2],
                ["February"],
                HEADER,
                *ROWS[3:],
                ["B5", "Farm", "NA", "NA", "NA"],
                [],
                ["Total", "", 3630.75, 2626, 47.7],
                ["Average:", "", 605.1, 437.7, 7.9],
            ]
        )
    )
    assert intake.entries.distance_m == [*DISTANCES, None]
    assert intake.entries.line == [6, 7, 8, 12, 13, 14, 15]
    assert intake.part.header_line == 4
    assert "lines 17-18" in intake.warnings[0].message
    assert intake.part.skipped_lines == {
        "title": [1, 2],
        "units": [5],
        "note": [9, 10],
        "repeated_header": [11],
        "summary": [17, 18],
    }


def test_labels_that_resemble_comments_or_totals_stay_readings(read):
    rows = [["#12", *ROWS[0][1:]], ["Max", *ROWS[1][1:]], ["#B2", "Total", *ROWS[2][2:]]]
    assert read(as_csv([HEADER, *rows])).entries.distance_m == DISTANCES[:3]


def test_a_repeated_header_counts_from_its_first_appearance(read):
    unread = ["B0", "Distance unknown", "NA", "NA", "PPV lost"]
    entries = read(as_csv([HEADER, unread, unread, ROWS[0], HEADER, *ROWS[1:]])).entries
    assert entries.distance_m == [None, None, *DISTANCES]
    assert entries.reason[2:] == [None] * 6


@pytest.mark.parametrize(
    "heading",
    [
        "Distance (m),Charge (kg),,PPV (mm/s),,,Frequency,,\n,Total,Per delay,T,V,L,T,V,L",
        "Blast,,,Measured,,,,,\nDist (m),Total (kg),MIC (kg),Tran,Vert,Long,Freq,Freq,Freq",
        ",Charge,,Velocity,,,Frequency,,\nDistance,Total,Per delay,Tran,Vert,Long,Tran,Vert,Long\n"
        "m,kg,kg,mm/s,mm/s,mm/s,Hz,Hz,Hz",
    ],
)
def test_headers_of_two_rows(read, heading):
    entries = read(f"{heading}\n300,900,50,1.5,4.5,2,30,40,50\n").entries
    assert (entries.distance_m, entries.charge_kg, entries.ppv_mm_s) == ([300], [50], [4.5])
    assert entries.features == {"total_charge_kg": [900]}


@pytest.mark.parametrize(
    "change",
    [
        ["Blast ID", "Station", "PPV (mm/s)", "Charge per delay (kg)", "Distance (m)"],
        ["", "", "ft", "lb", "in/s"],
    ],
)
def test_rows_below_another_header_are_not_read_as_the_first_table(read, change):
    entries = read(as_csv([HEADER, *ROWS[:2], change, *ROWS[2:]])).entries
    assert entries.reason[:2] == [None, None]
    assert all("change on line 4" in reason for reason in entries.reason[2:])


def test_an_unquoted_comma_costs_the_row_only_if_it_may_have_moved_numbers(read):
    log = (
        "distance_m,charge_kg,ppv_mm_s,Remarks\n300,50,4.5,wet, windy\n310,5,50,4.5,\n320,50,4.5\n"
    )
    reasons = read(log).entries.reason
    assert (reasons[0], reasons[2]) == (None, None)
    assert "5 cells and the header 4" in reasons[1]


def test_merged_cells_belong_to_each_of_their_rows(read):
    rows = [HEADER, ROWS[0], [None, "Farm", 1250, None, 0.61]]
    entries = read(as_xlsx(rows, merge=["A2:A3", "D2:D3"])).entries
    assert (entries.blast_id, entries.charge_kg) == (["B1", "B1"], [120, 120])


def test_the_sheet_of_readings_is_found_or_asked_for(read, refusal):
    notes = [["Topic", "Note"], ["Distance", "by GPS"]]
    assert read(as_xlsx(notes, Data=[HEADER, *ROWS])).part.sheet == "Data"
    book = as_xlsx([HEADER, *ROWS[:2]], March=[HEADER, *ROWS[2:]])
    assert refusal(book).code == "sheet_needed"
    assert "'Log', 'March'" in refusal(book, sheet="April").message
    assert read(book, sheet="march").entries.distance_m == DISTANCES[2:]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b" \n", "empty_file"),
        (b"\x01,\x02,\x03 a b c d e f g h i j k l m n o p\n1,2,3\n", "no_header"),
        (b"300,50,4\n200,50,8\n", "no_header"),
        (as_csv([HEADER]), "no_rows"),
        (as_csv([HEADER, *ROWS])[:-10], "truncated_file"),
        (as_csv([HEADER, *ROWS]).replace(b"Farm", b'"Farm'), "unclosed_quote"),
        (as_csv([HEADER, *ROWS]) + b'B5,Farm,900,50,"1.', "unclosed_quote"),
        (as_xlsx([HEADER, *ROWS])[:-100], "unreadable_file"),
        (bytes(range(256)) * 4, "unreadable_file"),
        (as_csv([HEADER + ["x"] * 200, *ROWS]), "too_many_columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_without_a_whole_table_are_refused(refusal, content, code):
    assert refusal(content).code == code
