"""The MLP under BentoML, in its quickest form: one worker, async, with no access log."""

import os

import bentoml
import joblib


@bentoml.service(workers=1, logging={"access": {"enabled": False}})
class Mlp:
    def __init__(self):
        self.model = joblib.load(os.environ["MLP_FILE"])

    @bentoml.api
    async def predict(self, rows: list[list[float]]) -> list[float]:
        return self.model.predict(rows).tolist()
