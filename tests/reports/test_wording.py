import pytest

from service.reports.wording import plain


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ('Rows were kept. If wrong, POST {"flags": …} to /x. Look.', "Rows were kept. Look."),
        ("charge_kg is outside 1.5 to 9.", "Charge per delay, kg is outside 1.5 to 9."),
        ("Check `burden_m` at station 'top_m'.", "Check burden at station 'top_m'."),
    ],
)
def test_messages_lose_their_requests_and_field_names(message, said):
    assert plain(message) == said
