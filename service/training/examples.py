"""Training requests for the OpenAPI document."""

from fastapi.openapi.models import Example

_DATASET = {"dataset_id": "DATASET_ID"}

TRAINING_EXAMPLES = {
    "default": Example(
        summary="The best model for the site",
        description="Take the id from `GET /datasets?site=demo`.",
        value=_DATASET,
    ),
    "ssa-ann": Example(
        summary="One algorithm, with chosen inputs",
        value={
            **_DATASET,
            "algorithm": "ssa-ann",
            "features": ["burden_m", "gsi"],
            "validation": {"method": "holdout", "test_fraction": 0.2},
            "seed": 1,
            "choose": "never",
        },
    ),
}
