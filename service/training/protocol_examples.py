"""The two papers' protocols, for the OpenAPI document. The files in examples/ link to these."""

import json
from importlib.resources import files

from fastapi.openapi.models import Example

_SUMMARIES = {
    "ssa-paper": "Compare: the SSA paper's protocol (SSA-ANN, GA-ANN, ANN, USBM; without GSI too)",
    "bbo-paper": "Compare: the BBO paper's protocol (BBO, PSO, DIRECT, ANN, ELM, MPMR, three laws)",
}


def _on_the_demo_site(name: str) -> dict[str, object]:
    protocol = json.loads(files(__package__).joinpath(f"protocols/{name}.json").read_bytes())
    del protocol["dataset_id"]
    return {"site": "demo", **protocol}


PAPER_PROTOCOLS = {
    name: Example(summary=summary, value=_on_the_demo_site(name))
    for name, summary in _SUMMARIES.items()
}
