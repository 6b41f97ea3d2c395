"""A compliance report as JSON, and as CSV with a row for each reading at each receptor."""

from collections.abc import Iterator
from typing import Any

from service.compliance.receptors import TWINS
from service.compliance.schemas import Compliance, JudgedReading, ReceptorCompliance
from service.http.large_json import dump_in_slices
from service.spreadsheet import BYTE_ORDER_MARK, csv_lines

_IMPERIAL = {name: twin for name, (twin, _) in TWINS.items()}
_FIELDS = [name for name in JudgedReading.__annotations__ if name not in _IMPERIAL.values()]
_LISTS = "exceedances", "in_doubt", "set_aside", "readings"
_ROWS_PER_CHUNK = 2000


def compliance_json(report: Compliance) -> bytes:
    """In slices, so that the readings of a long log do not hold up other requests."""

    def dumped(receptor: ReceptorCompliance) -> bytes:
        head = receptor.model_dump_json(exclude=set(_LISTS)).encode()
        lists = (dump_in_slices(name, getattr(receptor, name))[1:-1] for name in _LISTS)
        return b"%b,%b}" % (head[:-1], b",".join(lists))

    head = report.model_dump_json(exclude={"receptors"}).encode()
    return b'%b,"receptors":[%b]}' % (head[:-1], b",".join(map(dumped, report.receptors)))


def compliance_csv(report: Compliance) -> Iterator[str]:
    """A receptor with no readings has one row, so that it is not overlooked."""
    names = _IMPERIAL if report.units == "imperial" else {}
    fields = [names.get(name, name) for name in _FIELDS]
    headers = ["receptor", "station", "receptor_verdict", "reading_id", *fields[1:], "simulated"]
    yield BYTE_ORDER_MARK + csv_lines([headers])
    for receptor in report.receptors:
        first = receptor.name, receptor.station, receptor.verdict
        readings: list[Any] = receptor.readings or [{}]
        for start in range(0, len(readings), _ROWS_PER_CHUNK):
            chunk = readings[start : start + _ROWS_PER_CHUNK]
            yield csv_lines((*first, *map(each.get, fields), report.simulated) for each in chunk)
