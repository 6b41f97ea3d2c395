"""A sound request for every operation in the OpenAPI document, aimed at one site's things."""

import json
import re
from dataclasses import dataclass

from service.sites.plan_schemas import PLAN_EXAMPLE
from tests.support.sites import QUICK, look, simulated_records, submit

COMPARISON = {"kind": "compare", "candidates": [{"algorithm": "indian-standard"}]}
_RECEPTOR = {"x_m": 400, "y_m": 0, "limit_mm_s": 10}


@dataclass(frozen=True)
class Call:
    name: str
    method: str
    url: str
    body: dict | None
    scope: str | None

    def send(self, client, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return client.request(self.method, self.url, json=self.body, headers=headers)


def furnish(client, run_jobs, site, dataset_id):
    """Give a site one of everything, and return the values of the path parameters."""
    trained, compared = submit(client, dataset_id), submit(client, dataset_id, COMPARISON)
    run_jobs()
    assert client.put(f"/sites/{site}/receptors/school", json=_RECEPTOR).is_success
    assert client.put(f"/sites/{site}/blasts/simulated-61", json=PLAN_EXAMPLE).is_success
    ids = {"dataset_id": dataset_id, "job_id": compared, "name": "school", "site": site}
    ids |= {"blast_id": "simulated-61", "station": "station-1", "reading_id": "1"}
    return ids | {"model_id": look(client, trained)["model_id"]}


def operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


def examples(document, operation):
    content = operation.get("requestBody", {}).get("content", {}).get("application/json")
    if content is None:
        return [None]
    schema = content["schema"]
    if "example" in content:
        return [content["example"]]
    schema = schema.get("anyOf", [schema])[0]
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    named = [example["value"] for example in content.get("examples", {}).values()]
    return named or schema.get("examples", [])


def aim(example, ids):
    """Put real ids in the place of an example's."""
    text = json.dumps(example).replace('"demo"', json.dumps(ids["site"]))
    return json.loads(re.sub(r"[A-Z]+_ID", lambda found: ids[found[0].lower()], text))


def calls(document, ids):
    """What deletes comes last. A new operation that has no example fails here."""
    bodies = {
        "create_dataset": {"site": ids["site"], "records": simulated_records(blasts=4)},
        "add_records": {"records": simulated_records(blasts=1)},
        "exclude_records": {"reason": "misfire", "lines": [3]},
        "create_job": {"dataset_id": ids["dataset_id"], **QUICK},
        "correct_reading": {"ppv_mm_s": 30},
        "choose_model": {"model_id": ids["model_id"]},
        "check_model": {"dataset_id": ids["dataset_id"]},
    }
    found = []
    for method, path, operation in operations(document):
        name = operation["operationId"]
        body = bodies.get(name) or aim(examples(document, operation)[0], ids)
        scope = operation["security"][0]["key"][0] if "security" in operation else None
        found.append(Call(name, method, path.format(**ids), body, scope))
    return sorted(found, key=lambda call: (call.method == "DELETE", call.name == "delete_site"))
