import pytest

from service.reports.numbers import span
from service.reports.units import IMPERIAL
from service.reports.wording import listed, plain


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ('Rows were kept. If wrong, POST {"flags": …} to /x. Look.', "Rows were kept. Look."),
        ("charge_kg is outside 1.5 to 9.", "Charge per delay, kg is outside 1.5 to 9."),
        ("Send `limit_mm_s`, `limit_in_s` or `limit_db`.", "Give PPV limit or airblast limit."),
        ('Q was taken. To choose, send `columns` as {"charge_kg": …}.', "Q was taken."),
        (
            "1 row(s) are held, and 1,001 row(s) lack gsi.",
            "1 row is held, and 1,001 rows lack GSI.",
        ),
        ("Check `burden_m` at station 'top_m'.", "Check burden at station 'top_m'."),
    ],
)
def test_messages_lose_their_requests_and_field_names(message, said):
    assert plain(message) == said


def test_a_range_is_given_in_the_readers_units():
    message = "distance_m is outside the range that was measured, 30.48 to 914.4."
    assert plain(message, IMPERIAL).endswith("was measured, 100 to 3,000 ft.")


def test_a_range_of_one_value_and_a_list_of_names_read_as_prose():
    assert (span(59, 59.001), span(59, 1200)) == ("59", "59 to 1,200")
    assert (listed(["a"]), listed(["a", "b", "c"])) == ("a", "a, b and c")
