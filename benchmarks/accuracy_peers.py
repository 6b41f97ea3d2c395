"""Prints general-purpose learners' held-out ln PPV for one table, as JSON. Runs in their own venv.

Each sees every input, in logs where positive, and the station. CatBoost learns the residuals of
USBM and is tuned inside each fold. The others have one untuned setting.
"""

import json
import sys
import warnings

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, WhiteKernel
from sklearn.neural_network import MLPRegressor
from xgboost import XGBRegressor

GAUSSIAN_PROCESS_ROWS = 900
DEPTHS, MOST_TREES, TUNING_FOLDS = (2, 4, 6), 400, 3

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


def catboost(table: pd.DataFrame, blast: np.ndarray, fold: np.ndarray) -> list[float]:
    x = table.drop(columns=["blast_id", "ppv_mm_s"])
    x["scaled"] = np.log(x["distance_m"] / np.sqrt(x["charge_kg"]))
    y = np.log(table["ppv_mm_s"].to_numpy())
    settings = {"learning_rate": 0.06, "thread_count": 1, "allow_writing_files": False}
    settings |= {"cat_features": list({"station"} & set(x)), "logging_level": "Silent"}

    def by_trees(train: np.ndarray, test: np.ndarray, depth: int) -> np.ndarray:
        """The (trees, rows) predictions."""
        usbm = np.polyval(np.polyfit(x["scaled"][train], y[train], 1), x["scaled"])
        model = CatBoostRegressor(MOST_TREES, depth=depth, **settings)
        model.fit(x[train], (y - usbm)[train])
        return usbm[test] + np.array(list(model.staged_predict(x[test], eval_period=20)))

    def inner_loss(train: np.ndarray, depth: int) -> np.ndarray:
        tests = [train & (blast % TUNING_FOLDS == each) for each in range(TUNING_FOLDS)]
        errors = [y[test] - by_trees(train & ~test, test, depth) for test in tests if test.any()]
        return np.square(np.hstack(errors)).sum(axis=1)

    predicted = np.empty(len(y))
    for test in (fold == each for each in np.unique(fold)):
        losses = np.array([inner_loss(~test, depth) for depth in DEPTHS])
        depth, trees = np.unravel_index(losses.argmin(), losses.shape)
        predicted[test] = by_trees(~test, test, DEPTHS[depth])[trees]
    return predicted.tolist()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table, given = pd.read_csv(sys.argv[1]), json.load(sys.stdin)
    blast, fold = np.array(given["blast"]), np.array(given["fold"])
    found = {name: held_out(name, table, fold) for name in PEERS}
    print(json.dumps({"Tuned CatBoost": catboost(table, blast, fold), **found}))
