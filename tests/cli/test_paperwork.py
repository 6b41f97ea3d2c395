"""From a hole list to a loading sheet and a compliance report, against a real service."""

import csv
import json
from pathlib import Path

from tests.support.measured_site import QUARTER, MeasuredSite, fill_quarter, pattern
from tests.support.site_log import HISTORY


def rows(file):
    with Path(file).open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def test_a_hole_list_becomes_a_loading_sheet_and_then_the_plan(live, run):
    site, blast = MeasuredSite(live, "cli-blast"), "--site cli-blast --blast 7/A"
    site.add(HISTORY)
    lines = ["Hole,X,Y,Charge,Time (ms)", *(",".join(map(str, h.values())) for h in pattern(150))]
    Path("holes.csv").write_text("\n".join(lines))
    stored = run("receptor put school --site cli-blast --x-m 300 --y-m 0 --limit-mm-s 5").stdout
    assert stored == run("receptor list --site cli-blast").stdout
    assert "limit_mm_s 5.0" in stored

    stored = run(f"blast put holes.csv {blast} --units metric --scatter-ms 1").stdout
    assert stored == "7/A: 12 holes, 1,800.0 kg in all, 300.0 kg within 8 ms\n"
    assert stored == run("blast list --site cli-blast").stdout
    run(f"blast report {blast} --csv sheet.csv")
    assert "Do not load as planned" in Path("blast.html").read_text(encoding="utf-8")
    allowed = [hole["allowed_kg"] for hole in site.ask("/assess", blast_id="7/A")["holes"]]
    assert [float(row["allowed_kg"]) for row in rows("sheet.csv")] == allowed

    plan = json.loads(run(f"blast lighten {blast} --json").stdout)
    assert ([hole["charge_kg"] for hole in plan["holes"]], plan["scatter_ms"]) == (allowed, 1)
    assert site.ask("/assess", blast_id="7/A")["within_limits"]

    run("receptor put school --site cli-blast --x-m 0 --y-m 0 --limit-mm-s 0.001")
    assert "No charge is within" in run(f"blast lighten {blast}", exit_code=1).stderr
    run("receptor remove school --site cli-blast")
    run(f"blast remove {blast}")
    assert site.request("GET", "/receptors")["items"] == []
    run(f"blast report {blast}", exit_code=1)
    assert Path("blast.html").stat().st_size


def test_compliance_is_summed_up_and_saved(live, run):
    site = fill_quarter(MeasuredSite(live, "cli-compliance"))
    line = "compliance --site cli-compliance --from 2024-01-01 --to 2024-03-31"
    printed = run(f"{line} --csv readings.csv -o quarter.html").stdout.splitlines()
    assert "school: not met; 8 monitored, 1 not triggered" in printed
    assert "  Vibration: 5 of 8 within, 3 over, 0 undecided; 100% required" in printed
    assert "  Over: B7, 2024-01-07, >31.7 mm/s (limit 5)" in printed
    assert "  In doubt: B5, 2024-01-05, 7 mm/s (limit 5), held" in printed
    assert len(rows("readings.csv")) == 19
    assert "2024-01-01 to 2024-03-31" in Path("quarter.html").read_text(encoding="utf-8")
    assert json.loads(run(f"{line} --json").stdout) == site.report(**QUARTER)
    assert ">1.248 in/s" in run(f"{line} --units imperial --receptor school").stdout
