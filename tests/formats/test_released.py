"""What each release stored, from simulated records, still opens and gives the same answers."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

from service.app import create_app
from service.core.models.fitted import FittedModel
from service.core.readings import Inputs
from service.db.database import Database
from service.db.migrate import migrate
from service.settings import Settings

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/store.sqlite3"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
RAISED_BY_CAUTION = {
    "exceedance_probability",
    "ppv_mm_s",
    "upper_mm_s",
    "share_of_limit",
    "max_charge_kg",
}


def recorded(release):
    lines = (release / "replies.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, item in items for at, leaf in leaves(item, (*path, key)).items()}


@each_release
def test_a_stored_database_gives_the_replies_that_it_gave(release, tmp_path):
    shutil.copy(release / "store.sqlite3", tmp_path / "ppvcast.sqlite3")
    settings = Settings(data_dir=tmp_path)
    with closing(Database(settings.database)) as database:
        migrate(database)
    with TestClient(create_app(settings), base_url="http://localhost") as client:
        for call in recorded(release):
            now = leaves(client.request(call["method"], call["path"], json=call["body"]).json())
            # A later release may add fields and reword messages.
            then = {at: leaf for at, leaf in leaves(call["reply"]).items() if at[-1] != "message"}
            if (release.name, call["path"]) == ("0.1.0", "/assess"):
                # Its receptor lies far outside its station's readings, where a discount now fades.
                assert now["max_charge_kg",] <= then["max_charge_kg",]
                then = {at: leaf for at, leaf in then.items() if at[-1] not in RAISED_BY_CAUTION}
            for at, leaf in then.items():
                expected = pytest.approx(leaf, rel=1e-9) if isinstance(leaf, float) else leaf
                assert now[at] == expected, (call["path"], at)
        model_id = recorded(release)[0]["reply"]["model_id"]
        assert client.get(f"/models/{model_id}/report").is_success


@each_release
def test_a_stored_model_predicts_the_same(release):
    call = recorded(release)[0]
    blast, reply = call["body"], call["reply"]
    inputs = Inputs(
        np.array([blast["distance_m"]], float),
        np.array([blast["charge_kg"]], float),
        np.array([blast["station"]], object),
        {name: np.array([value]) for name, value in blast["features"].items()},
    )
    model = FittedModel.model_validate_json((release / "model.json").read_bytes())
    forecast = model.forecast(inputs)
    assert forecast.median == pytest.approx([reply["ppv_mm_s"]], rel=1e-9)
    assert forecast.upper() == pytest.approx([reply["upper_mm_s"]], rel=1e-9)
