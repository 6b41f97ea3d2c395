"""Prints general-purpose learners' held-out ln PPV for one table, as JSON. Runs in their own venv.

Each has one untuned setting and sees every input, in logs where positive, and the station.
"""

import json
import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, WhiteKernel
from sklearn.neural_network import MLPRegressor
from xgboost import XGBRegressor

GAUSSIAN_PROCESS_ROWS = 900

PEERS = {
    "Random forest": lambda: RandomForestRegressor(300, min_samples_leaf=2, random_state=0),
    "XGBoost": lambda: XGBRegressor(n_estimators=300, learning_rate=0.05, max_depth=3),
    "Gaussian process": lambda: GaussianProcessRegressor(
        1.0 * RBF(3.0) + 0.1 * DotProduct() + WhiteKernel(0.1), normalize_y=True
    ),
    "scikit-learn MLP": lambda: MLPRegressor(
        hidden_layer_sizes=(16,), activation="tanh", alpha=1.0, solver="lbfgs", random_state=0
    ),
}


def held_out(name: str, table: pd.DataFrame, fold: np.ndarray) -> list[float]:
    numbers = table.drop(columns=["blast_id", "station", "ppv_mm_s"], errors="ignore")
    numbers = numbers.apply(lambda column: np.log(column) if column.min() > 0 else column)
    stations = pd.get_dummies(table.get("station", pd.Series(index=table.index)), dtype=float)
    y = np.log(table["ppv_mm_s"].to_numpy())
    predicted = np.empty(len(y))
    for test in (fold == each for each in np.unique(fold)):
        train = np.flatnonzero(~test)
        if name == "Gaussian process":
            train = np.random.default_rng(0).permutation(train)[:GAUSSIAN_PROCESS_ROWS]
        spread = numbers.iloc[train].std().where(lambda spread: spread > 1e-9, 1)
        x = np.hstack([(numbers - numbers.iloc[train].mean()) / spread, stations])
        predicted[test] = PEERS[name]().fit(x[train], y[train]).predict(x[test])
    return predicted.tolist()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table, fold = pd.read_csv(sys.argv[1]), np.array(json.load(sys.stdin))
    print(json.dumps({name: held_out(name, table, fold) for name in PEERS}))
