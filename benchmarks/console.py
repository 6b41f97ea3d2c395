"""How long the console's pages take on a simulated site of 100,000 readings.

python -m benchmarks.console
"""

from benchmarks.running_service import service, simulated_log, timed

ROWS = 100_000
SITE = "/console/sites/simulated"
PAGES = {
    "The sites": "/console",
    "The site's overview, with both plots": SITE,
    "Its readings": f"{SITE}/readings",
    "One station's readings": f"{SITE}/readings?station=station-3",
    "A largest charge": f"{SITE}/ask/charge?distance_m=300&limit_mm_s=10",
    "Its models": f"{SITE}/models",
}


def main():
    header, *lines = simulated_log(ROWS).splitlines(keepends=True)
    with service() as api:
        # The second part arrives with forecasts, as the readings of a running site do.
        for part in (lines[:-5000], lines[-5000:]):
            log = b"".join([header, *part])
            api.post("/sites/simulated/readings", files={"file": ("log.csv", log)})
        receptor = {"x_m": 400, "y_m": 0, "station": "station-3", "limit_mm_s": 10}
        api.put("/sites/simulated/receptors/school", json=receptor)
        print("| Page | First time, s | Then, s |\n|---|---:|---:|")
        for title, path in PAGES.items():
            first, later = (timed(api.get, path, repeats=repeats)[0] for repeats in (1, 5))
            print(f"| {title} | {first:.2f} | {later:.2f} |")


if __name__ == "__main__":
    main()
