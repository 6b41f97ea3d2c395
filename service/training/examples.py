"""Training requests for the OpenAPI document."""

from fastapi.openapi.models import Example

TRAINING_EXAMPLES = {
    "default": Example(
        summary="The best model for the site",
        value={"site": "demo"},
    ),
    "ssa-ann": Example(
        summary="One algorithm, with chosen inputs",
        value={
            "site": "demo",
            "algorithm": "ssa-ann",
            "features": ["burden_m", "gsi"],
            "validation": {"method": "holdout", "test_fraction": 0.2},
            "seed": 1,
            "choose": "never",
        },
    ),
    "compare": Example(
        summary="Compare: three algorithms beside USBM",
        description="The result is at `GET /jobs/{job_id}/leaderboard`.",
        value={
            "kind": "compare",
            "site": "demo",
            "candidates": [{"algorithm": name} for name in ("auto", "ssa-ann", "general")],
        },
    ),
}
