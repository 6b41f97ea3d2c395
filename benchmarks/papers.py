"""Run both papers' protocols on one table through a running service, and print the leaderboards.

    python benchmarks/papers.py FILE.csv --ablate INPUT [--url URL]

The file has one header line and one blast a line.
"""

import argparse
import json
from pathlib import Path

import httpx

EXAMPLES = Path(__file__).parents[1] / "examples"
# The SSA paper keeps 10 of its 55 blasts apart.
KEPT_APART_EVERY = 6


def upload(service, site, header, lines):
    file = ("table.csv", "\n".join([header, *lines]))
    reply = service.post("/datasets", data={"site": site}, files={"file": file})
    return reply.raise_for_status().json()["id"]


def compare(service, request):
    path = service.post("/jobs", json=request).raise_for_status().headers["location"]
    while service.get(path, params={"wait": 30}).json()["status"] in ("queued", "running"):
        pass
    return service.get(f"{path}/leaderboard").raise_for_status().json()


def with_interval(value, interval):
    return f"{value:.2f} ({interval['low']:.2f} to {interval['high']:.2f})"


def row(entry, difference):
    scores = entry["scores"]
    if scores is None:
        return {"Candidate": entry["name"], "RMSE, mm/s": f"Failed. {entry['error']}"}
    test, independent = scores["test"], scores["independent"]
    cells = {
        "Candidate": entry["name"],
        "RMSE, mm/s": with_interval(test["rmse_mm_s"], scores["rmse_mm_s_interval"]),
        "Ratio": "",
        "p": "",
        "R²": f"{test['r2']:.2f}",
        "Training R²": f"{scores['train']['r2']:.2f}",
        **({"Independent R²": f"{independent['r2']:.2f}"} if independent else {}),
        "ln RMSE": f"{test['rmse_ln']:.2f}",
        "PPV ≤ 0": f"{test['non_positive']} of {test['readings']}",
    }
    if difference:
        cells["Ratio"] = with_interval(
            difference["error_ratio"], difference["error_ratio_interval"]
        )
        cells["p"] = f"{difference['p_holm']:.2g}"
    return cells


def show(title, board):
    rows = [row(entry, entry["versus_usbm"]) for entry in board["entries"]]
    rows += [row(ablation["entry"], ablation["effect"]) for ablation in board["ablations"]]
    columns = list(rows[0])
    print(f"\n{title}: {board['held_out_blasts']} distinct blasts held out\n")
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for cells in rows:
        print("|", " | ".join(cells.get(column, "") for column in columns), "|")
    print()
    for pair in board["pairs"]:
        if pair["verdict"] != "undecided":
            print(f"{pair['first']} beats {pair['second']} (p = {pair['p_holm']:.2g})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--ablate", default="gsi", help="the input to leave out of SSA-ANN")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    arguments = parser.parse_args()
    site = f"{arguments.file.stem}-papers"
    header, *lines = arguments.file.read_text().splitlines()
    ssa, bbo = (
        json.loads((EXAMPLES / f"{name}-paper.json").read_text()) for name in ("ssa", "bbo")
    )

    with httpx.Client(base_url=arguments.url, timeout=120) as service:
        bbo["dataset_id"] = upload(service, site, header, lines)
        show("BBO paper", compare(service, bbo))

        apart = slice(KEPT_APART_EVERY - 1, None, KEPT_APART_EVERY)
        ssa["validation"]["dataset_id"] = upload(service, site, header, lines[apart])
        del lines[apart]
        ssa["dataset_id"] = upload(service, site, header, lines)
        ssa["candidates"][0]["ablate"] = [arguments.ablate]
        show("SSA paper", compare(service, ssa))


if __name__ == "__main__":
    main()
