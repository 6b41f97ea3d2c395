"""A simulated site that is run through its log, as a mine would run it."""

from dataclasses import dataclass

from service.core.simulation import Ground, simulate_site
from tests.support.quarry import as_records

GROUND = Ground(station_scatter=0.1)
HISTORY = as_records(simulate_site(1, blasts=40, ground=GROUND), "old")
SMALL_MODEL = {"algorithm": "elm", "options": {"members": 1}}


def record(blast="B1", station="station-1", **values):
    usual = {"distance_m": 300, "charge_kg": 120, "ppv_mm_s": 4.1}
    return {"blast_id": blast, "station": station, **usual, **values}


@dataclass
class LoggedSite:
    client: object
    name: str = "pit"

    def request(self, method, path="", status=200, **more):
        reply = self.client.request(method, f"/sites/{self.name}{path}", **more)
        assert reply.status_code == status, reply.text
        return reply.json() if reply.content else None

    def add(self, records, status=200, **params):
        return self.request("POST", "/readings", status, json={"records": records}, params=params)

    def add_file(self, text, status=200, **fields):
        files = {"file": ("log.csv", text.encode())}
        return self.request("POST", "/readings", status, files=files, data=fields)

    def upload(self, records, **params):
        body = {"site": self.name, "records": records}
        return self.client.post("/datasets", json=body, params=params).raise_for_status().json()

    def put(self, blast, station, status=200, **values):
        return self.request("PUT", f"/blasts/{blast}/readings/{station}", status, json=values)

    def withdraw(self, blast, station, status=204, **params):
        self.request("DELETE", f"/blasts/{blast}/readings/{station}", status, params=params)

    def confirm(self, **body):
        return self.request("POST", "/readings/confirm", json=body)["readings"]

    def shown(self):
        return self.request("GET")

    def readings(self, **filters):
        return self.request("GET", "/readings", params={"limit": 1000, **filters})["items"]

    def ask(self, path, **body):
        return self.client.post(path, json={"site": self.name, **body}).raise_for_status().json()

    def predict(self, distance_m=300, charge_kg=120, **more):
        return self.ask("/predict", distance_m=distance_m, charge_kg=charge_kg, **more)

    def allowed(self, **more):
        return self.ask("/max-charge", distance_m=300, limit_mm_s=5, **more)

    def train(self, run_jobs, **settings):
        job = self.ask("/jobs", **settings or SMALL_MODEL)
        run_jobs()
        job = self.client.get(f"/jobs/{job['id']}").json()
        assert job["status"] == "succeeded", job
        return job

    def jobs(self, **filters):
        return self.client.get("/jobs", params={"site": self.name, **filters}).json()["items"]

    def blasts_at(self, factor, count, prefix="new"):
        """Blasts of three readings each, at this multiple of what the site now expects."""
        places = [("station-1", 250), ("station-2", 400), ("station-3", 600)]
        medians = [self.predict(at, station=name)["ppv_mm_s"] for name, at in places]
        return [
            [
                record(f"{prefix}-{blast}", name, distance_m=at, ppv_mm_s=factor * median)
                for (name, at), median in zip(places, medians, strict=True)
            ]
            for blast in range(count)
        ]
