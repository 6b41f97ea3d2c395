"""Simulated sites with trained models, set up without a worker."""

from dataclasses import dataclass
from functools import cache

from service.core.readings import ABOVE, BELOW
from service.core.simulation import Ground, quarry_design, simulate_site
from service.core.spec import TrainingSpec
from service.core.training.train import train
from service.db.base import new_id
from service.registry.operations import store_model
from service.sites.serving import choose_after_training

QUARRY = simulate_site(3, design=quarry_design).with_features(["gsi", "burden_m"])
WEAK = simulate_site(5, blasts=8, readings_per_blast=2, ground=Ground(b=0.1, a=0.05, k=5))
FEATURES = {"gsi": 55, "burden_m": 3.5}

SETTINGS = {"algorithm": "usbm", "site": "quarry", "choose": "always"}

_SPECS = {
    "anchored": {"algorithm": "elm"},
    "paper": {"algorithm": "elm", "recipe": "paper"},
    "usbm": {"algorithm": "usbm"},
}


@cache
def trained(kind):
    return train(QUARRY, TrainingSpec(**_SPECS[kind]))


def as_records(readings, prefix="blast"):
    columns = {name: values.tolist() for name, values in readings.inputs.columns().items()}
    columns["ppv_mm_s"] = readings.ppv_mm_s.tolist()
    columns["blast_id"] = [f"{prefix}-{blast}" for blast in readings.blast]
    columns["station"] = [name or None for name in readings.inputs.station]
    columns["censoring"] = [{BELOW: "below", ABOVE: "above"}.get(at) for at in readings.censoring]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@dataclass
class Site:
    """A site with one dataset."""

    client: object
    database: object
    name: str = "quarry"
    readings: object = QUARRY

    def __post_init__(self):
        body = {"site": self.name, "records": as_records(self.readings)}
        reply = self.client.post("/datasets", json=body)
        assert reply.status_code == 201, reply.text
        self.dataset = reply.json()
        self.law_id = self.dataset["usbm"]["model_id"]

    def add(self, model, policy="never"):
        """Store a model as a job would. `self.notices` then says why it was passed over."""
        with self.database.write() as session:
            row = store_model(
                session,
                site=self.name,
                dataset_id=self.dataset["id"],
                trained=trained(model) if isinstance(model, str) else model,
                job_id=new_id(),
            )
            self.notices = choose_after_training(session, row, policy, SETTINGS, on_log=False)
        return row.id

    def serve(self, model):
        model_id = self.add(model)
        self.choose(model_id)
        return model_id

    def choose(self, model_id):
        reply = self.client.put(f"/sites/{self.name}/model", json={"model_id": model_id})
        return reply.raise_for_status().json()

    def ask(self, path, status=200, **body):
        reply = self.client.post(path, json={"site": self.name, **body})
        assert reply.status_code == status, reply.text
        return reply.json()

    def predict(self, status=200, **body):
        usual = {"distance_m": 300, "charge_kg": 120, "features": FEATURES}
        return self.ask("/predict", status, **usual | body)


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]
