"""The simulated site `demo`, which has the inputs of both papers."""

import csv
import io
from dataclasses import replace
from datetime import date, timedelta

from service.core.simulation import quarry_design, simulate_site
from service.datasets import drafts
from service.datasets.schemas import Dataset
from service.datasets.storage import Placement, store
from service.db.database import Database
from service.ingest.schemas import Hints
from service.ingest.uploads import UploadedFile
from service.keys.access import Caller
from service.sites.uploads import receive

SITE = "demo"
_SEED = 1
_FIRST_BLAST = date(2024, 1, 8)
_BETWEEN_BLASTS = timedelta(days=7)


def store_demo(database: Database) -> Dataset:
    """It goes in as a file, so that the file can be downloaded as a pattern for a real one."""
    upload = UploadedFile("simulated-quarry.csv", _simulated_log().encode(), Hints())
    received = replace(receive(database, SITE, upload), simulated=True)
    return store(database, Caller(), drafts.start(SITE, received), Placement(), upload.content)


def _simulated_log() -> str:
    readings = simulate_site(_SEED, design=quarry_design)
    blasts = readings.blast.tolist()
    columns = {
        "blast_id": [f"simulated-{blast + 1}" for blast in blasts],
        "date": [_FIRST_BLAST + blast * _BETWEEN_BLASTS for blast in blasts],
        "station": readings.inputs.station.tolist(),
        **{name: values.tolist() for name, values in readings.inputs.columns().items()},
        "ppv_mm_s": readings.ppv_mm_s.round(3).tolist(),
    }
    log = io.StringIO()
    log.write("# Simulated records. No seismograph measured them.\r\n")
    csv.writer(log).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return log.getvalue()
