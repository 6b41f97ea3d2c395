"""The BBO paper's Table 8 (test indices) follows from its Table 6 (test predictions)."""

import os
from pathlib import Path

import numpy as np
import pytest

from service.core.stats.metrics import score

OUR_NAMES = {
    "MAE": "mae_mm_s",
    "RMSE": "rmse_mm_s",
    "RSR": "rsr",
    "d": "willmott_d",
    "R2": "pearson_r2",
}


def table(number):
    text = Path(os.environ["BBO_PAPER"]).read_text(encoding="utf-8")
    body = text.split(f"\nTable {number}. ")[1].split("\n\n")[1]
    return [[cell for cell in line.split("\t") if cell] for line in body.splitlines()]


@pytest.mark.parametrize("index", OUR_NAMES)
def test_table_8_follows_from_table_6(index):
    (_, *models), _, *rows = table(6)
    cells = np.array(rows, dtype=float)[:, 1:]
    predicted, ratio = cells[:, 0::2], cells[:, 1::2]
    # The paper scales PPV to 0-1, so one reading is exactly 0, which no real reading can be.
    measured = np.maximum(np.median(predicted * ratio, axis=1), 1e-9)
    ours = {
        model: getattr(score(measured, column, column), OUR_NAMES[index])
        for model, column in zip(models, predicted.T, strict=True)
    }

    _, printed_models, *printed_rows = table(8)
    printed = {name: map(float, values) for name, *values in printed_rows}[index]
    assert len(ours) == 8
    assert ours == pytest.approx(dict(zip(printed_models, printed, strict=True)), abs=0.001)
