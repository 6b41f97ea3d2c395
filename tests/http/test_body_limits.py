import json
import resource
from pathlib import Path
from unittest import mock

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import TooLarge
from service.http import json_outline
from service.http.json_outline import JsonOutline
from tests.support.deployment import Deployment

MIB = 2**20
JSON = {"Content-Type": "application/json"}
BLAST = {"distance_m": 300, "charge_kg": 100}
on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)

texts = st.text('\\"[]{},:é\n', max_size=6)
documents = st.recursive(
    texts | st.integers(0, 9),
    lambda inner: st.lists(inner, min_size=1) | st.dictionaries(texts, inner, min_size=1),
    max_leaves=30,
).map(lambda document: {"": document})


def containers(value, depth=1):
    if isinstance(value, list | dict):
        yield value, depth
        for inner in value.values() if isinstance(value, dict) else value:
            yield from containers(inner, depth + 1)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(documents, st.integers(1, 9))
def test_the_outline_measures_what_the_parser_would_build_however_it_is_split(document, step):
    found = list(containers(document))
    exact = {
        "values": sum(len(value) for value, _ in found),
        "items": max(len(found), *(len(value) for value, _ in found)),
        "depth": max(depth for _, depth in found),
        "fields": max(len(value) for value, _ in found if isinstance(value, dict)),
    }
    text = json.dumps(document).encode()

    def measure(values, items, depth, fields):
        with mock.patch.multiple(json_outline, MOST_DEPTH=depth, MOST_FIELDS=fields):
            outline = JsonOutline(values, items)
            for start in range(0, len(text), step):
                outline.extend(text[start : start + step])
            outline.finish()

    measure(**exact)
    for name, most in exact.items():
        with pytest.raises(TooLarge):
            measure(**exact | {name: most - 1})


@on_sqlite
@pytest.mark.parametrize(("path", "mebibytes"), [("/jobs", 1), ("/predict", 1), ("/assess", 16)])
def test_a_routes_limit_holds_whether_or_not_a_body_states_its_length(client, path, mebibytes):
    body = b" " * (mebibytes * MIB)
    assert client.post(path, content=body, headers=JSON).status_code == 422
    for content in (body + b" ", iter([body, b" "])):
        assert client.post(path, content=content, headers=JSON).json()["code"] == "body_too_large"


@on_sqlite
def test_json_in_another_encoding_cannot_slip_past_the_outline(client):
    body = json.dumps({"dataset_id": "a" * 9000}).encode("utf-16")
    assert "UTF-8" in client.post("/jobs", content=body, headers=JSON).json()["detail"]


def listed(name, item, size):
    return b'{"%b":[%b0]}' % (name, (item + b",") * (size // (len(item) + 1) - 20))


def unknown_fields(count):
    return b"{%b}" % b",".join(b'"f%d":0' % number for number in range(count))


@pytest.mark.slow
def test_deep_and_wide_bodies_are_refused_before_they_are_built(tmp_path):
    nested, wide = b"[" * 12 + b"]" * 12, unknown_fields(1_000_000)
    cases = [
        ("/predict", listed(b"features", nested, 16 * MIB), "body_too_large"),
        ("/predict", listed(b"features", nested, MIB), "too_many_items"),
        ("/predict", unknown_fields(5000), "too_many_fields"),
        ("/jobs", b"[" * 9000, "too_deep"),
        ("/predict/batch", listed(b"blasts", nested, 16 * MIB), "too_many_items"),
        ("/predict/batch", b'{"blasts":[%b]}' % wide, "too_many_fields"),
        ("/assess", wide, "too_many_values"),
        ("/datasets", listed(b"records", nested, 96 * MIB), "too_many_items"),
        ("/datasets", listed(b"records", b"0", 10 * MIB), "too_many_items"),
        ("/datasets", wide, "too_many_fields"),
    ]
    with Deployment(tmp_path) as deployment:
        api = deployment.serve("--no-worker")
        for path, body, code in cases:
            reply = api.client.post(path, content=body, headers=JSON)
            assert (reply.status_code, reply.json()["code"]) == (413, code), path
            assert api.client.post("/predict", json=BLAST).is_success
        status = Path(f"/proc/{api.process.pid}/status").read_text()
        assert int(status.partition("VmHWM:")[2].split()[0]) < 600_000


@pytest.mark.slow
def test_an_upload_that_the_disk_has_no_room_for_gets_503(tmp_path):
    with Deployment(tmp_path) as deployment:
        api = deployment.serve("--no-worker")
        psutil.Process(api.process.pid).rlimit(resource.RLIMIT_FSIZE, (2 * MIB, 2 * MIB))
        for sent in ({"files": {"file": b" " * 3 * MIB}}, {"json": {"site": " " * 3 * MIB}}):
            reply = api.client.post("/datasets", **sent)
            assert (reply.status_code, reply.json()["code"]) == (503, "no_temporary_space")
