"""Print the time of POST /assess for 10,000 holes and 100 receptors, at a simulated site."""

import json

import numpy as np

from benchmarks.running_service import as_csv, run_job, service, simulated_site, timed, upload
from service.core.simulation import simulate_airblast

HOLES, RECEPTORS = 10_000, 100


def site_log():
    site = simulated_site(500)
    columns = {"blast_id": site.blast, "station": site.inputs.station, **site.inputs.columns()}
    airblast_db = simulate_airblast(site, np.random.default_rng(0)).round(1)
    return as_csv(columns | {"ppv_mm_s": site.ppv_mm_s.round(3), "airblast_db": airblast_db})


def pattern():
    """A square 400 m across, with charges that all differ and about three holes in a window."""
    charges = np.random.default_rng(0).uniform(40, 80, HOLES).round(2).tolist()
    return [
        {"id": f"H{n}", "x_m": n % 100 * 4, "y_m": n // 100 * 4, "charge_kg": kg, "time_ms": n * 6}
        for n, kg in enumerate(charges)
    ]


def ring(**limits):
    """Receptors all round the blast, so that many of them govern some of its holes."""
    places = 200 + 200j + 600 * np.exp(2j * np.pi * np.arange(RECEPTORS) / RECEPTORS)
    return [
        {"name": f"house-{n}", "x_m": at.real, "y_m": at.imag, **limits}
        for n, at in enumerate(places.tolist())
    ]


CASES = {
    "Within its limits": {"limit_mm_s": 50},
    "Over the vibration limit": {"limit_mm_s": 6},
    "Over the vibration and airblast limits": {"limit_mm_s": 6, "limit_db": 131},
}


def main():
    print("| Blast | Seconds | Failing windows | Explosive kept |\n|---|---|---|---|")
    with service() as api:
        run_job(api, {"dataset_id": upload(api, site_log())})
        for name, limits in CASES.items():
            body = json.dumps(
                {"site": "simulated", "holes": pattern(), "receptors": ring(**limits)}
            )

            def ask(body=body):
                return api.post(
                    "/assess", content=body, headers={"content-type": "application/json"}
                )

            seconds, reply = timed(ask, repeats=5)
            found = reply.json()
            planned, kept = (sum(h[f] for h in found["holes"]) for f in ("charge_kg", "allowed_kg"))
            failing = len(found["failing_windows"])
            print(f"| {name} | {seconds:.2f} | {failing:,} | {kept / planned:.0%} |")


if __name__ == "__main__":
    main()
