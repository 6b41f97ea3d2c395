"""Print the processor time that reading a simulated upload takes, apart from storing it.

python -m benchmarks.readers
"""

import csv
import gc
import io
import json
import time

from benchmarks.running_service import simulated_log
from service.http.large_json import parse_in_slices
from service.ingest.limits import MAX_HOLES, MAX_ROWS
from service.ingest.readers import read_holes, read_log
from service.ingest.schemas import Hints
from service.ingest.uploads import MoreRecords, read_upload


def with_further_columns(log):
    header, *lines = log.decode().splitlines()
    header += ",Event time,Frequency,Air (Pa),Blast X (m),Blast Y (m),Remarks"
    further = (
        f"{n % 24}:{n % 60:02},{5 + n % 400 / 10},{1 + n % 999 / 10},{490_000 + n // 5},"
        f"{5_200_000 + n // 5},Checked by shift {n // 5}"
        for n in range(len(lines))
    )
    return "\n".join([header, *map(",".join, zip(lines, further, strict=True))]).encode()


def as_json(log):
    rows = csv.DictReader(io.StringIO(log.decode()))
    labels = ("blast_id", "station", "date")
    records = [{k: v if k in labels else float(v) for k, v in row.items()} for row in rows]
    return json.dumps({"records": records}).encode()


def hole_list():
    rows = (f"H{n},{n % 100 * 4},{n // 100 * 4},{50 + n % 9},{n * 2}" for n in range(MAX_HOLES))
    return "\n".join(["Hole,X (m),Y (m),Charge (kg),Time (ms)", *rows]).encode()


def main():
    log = simulated_log(MAX_ROWS)
    columns = log.partition(b"\n")[0].count(b",") + 1
    cases = {
        f"CSV, {MAX_ROWS:,} rows of {columns} columns": (log, lambda b: read_log(b, Hints())),
        "The same with time, frequency, airblast, position and remarks": (
            with_further_columns(log),
            lambda content: read_log(content, Hints()),
        ),
        "The first as JSON records": (
            as_json(log),
            lambda content: read_upload(parse_in_slices(MoreRecords, content)),
        ),
        f"Hole list, {MAX_HOLES:,} holes": (hole_list(), lambda b: read_holes(b, Hints())),
    }
    gc.disable()  # As in the reader's own process.
    print("| Upload | Seconds |\n|---|---|")
    for name, (content, read) in cases.items():
        start = time.process_time()
        read(content)
        print(f"| {name} | {time.process_time() - start:.2f} |")


if __name__ == "__main__":
    main()
