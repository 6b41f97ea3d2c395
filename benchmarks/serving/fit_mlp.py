"""Fit the peers' model in a peer's own environment: `fit_mlp.py TABLE.npy MODEL.joblib`."""

import sys

import joblib
import numpy as np
from sklearn.neural_network import MLPRegressor

table = np.load(sys.argv[1])
model = MLPRegressor(hidden_layer_sizes=(32,), random_state=0)
joblib.dump(model.fit(table[:, :-1], table[:, -1]), sys.argv[2])
