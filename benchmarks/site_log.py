"""Print what a living log costs and, given a folder of real sites, how it treats their readings.

python -m benchmarks.site_log [FOLDER]
"""

import csv
import itertools
import sys
import tempfile
from pathlib import Path

from benchmarks.running_service import service, simulated_log, timed, upload

APPENDS = 300


def reading(number):
    values = {"distance_m": 300, "charge_kg": 120, "ppv_mm_s": 4 + number / 1000}
    return {"blast_id": f"new-{number}", "station": "station-1", **values}


def add(api, site, records):
    return api.post(f"/sites/{site}/readings", json={"records": records}).json()


def time_one_reading(api, rows):
    """The log's latest readings have forecasts, so that the scorecard has its full work."""
    site, log, numbers = f"rows-{rows}", simulated_log(rows), itertools.count()
    upload(api, b"\n".join(log.splitlines()[: -min(3000, rows // 2)]), site)
    files = {"file": ("log.csv", log)}
    resend, _ = timed(lambda: api.post(f"/sites/{site}/readings", files=files))
    one, _ = timed(lambda: add(api, site, [reading(next(numbers))]), repeats=21)
    print(f"{rows:>7,} readings: one more {one * 1000:.0f} ms; the whole file again {resend:.2f} s")


def store_growth(by_dataset):
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store.sqlite3")
        with service(PPVCAST_DATABASE_URL=f"sqlite:///{store}") as api:
            dataset = upload(api, simulated_log(5000))
            for number in range(APPENDS):
                if by_dataset:
                    body = {"records": [reading(number)]}
                    dataset = api.post(f"/datasets/{dataset}/records", json=body).json()["id"]
                else:
                    add(api, "simulated", [reading(number)])
            size = sum(file.stat().st_size for file in Path(folder).iterdir())
    path = "/datasets/{id}/records" if by_dataset else "/sites/{site}/readings"
    print(f"{APPENDS} appends to 5,000 rows by {path}: {size / 2**20:.1f} MiB")


def held_share(api, file):
    with file.open() as lines:
        rows = list(csv.DictReader(lines))
    blasts = {}
    for row in rows:
        labels = {name: row.pop(name) for name in ("blast_id", "station") if name in row}
        numbers = {name: float(cell) for name, cell in row.items()}
        blasts.setdefault(labels["blast_id"], []).append(labels | numbers)
    for records in blasts.values():
        add(api, file.stem, records)
    site = api.get(f"/sites/{file.stem}").json()
    print(f"{file.stem}: {site['readings']} used and {site['held']} held of {len(rows)}")


def main():
    with service() as api:
        for rows in (100, 5000, 100_000):
            time_one_reading(api, rows)
        for file in sorted(Path(sys.argv[1]).glob("*.csv")) if sys.argv[1:] else ():
            held_share(api, file)
    for by_dataset in (False, True):
        store_growth(by_dataset)


if __name__ == "__main__":
    main()
