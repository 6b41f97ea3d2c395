"""What ppvcast is measured beside. The peers serve a scikit-learn MLP, with no bound."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.peers import peer_python
from benchmarks.serving.load import free_port, load, running

HERE = Path(__file__).resolve().parent


def empty_route(seconds):
    port = free_port()
    url = f"http://127.0.0.1:{port}/empty"
    quick = ["--no-access-log", "--no-server-header", "--no-proxy-headers"]
    command = [sys.executable, "-m", "uvicorn", "empty_app:app", "--port", port, *quick]
    with running(command, url, HERE):
        return load(url, None, seconds)


def mlserver(table, folder, seconds):
    program, model = _prepare("mlserver", table, folder)
    port = free_port()
    # With no parallel workers the model runs in the server's process, which is the quickest.
    server = {"host": "127.0.0.1", "debug": False, "parallel_workers": 0, "http_port": port}
    server |= {"grpc_port": free_port(), "metrics_port": free_port()}
    served = {"name": "mlp", "implementation": "mlserver_sklearn.SKLearnModel"}
    (model.parent / "settings.json").write_text(json.dumps(server))
    (model.parent / "model-settings.json").write_text(
        json.dumps(served | {"parameters": {"uri": str(model)}})
    )
    row = table[0, :-1].tolist()
    body = {"inputs": [{"name": "x", "shape": [1, len(row)], "datatype": "FP64", "data": row}]}
    url = f"http://127.0.0.1:{port}/v2/models/mlp"
    with running([program, "start", "."], f"{url}/ready", model.parent):
        return load(f"{url}/infer", body, seconds)


def bentoml(table, folder, seconds):
    program, model = _prepare("bentoml", table, folder)
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [program, "serve", "bento_service:Mlp", "--host", "127.0.0.1", "--port", port]
    environment = {"BENTOML_HOME": str(model.parent), "BENTOML_DO_NOT_TRACK": "true"}
    with running(command, f"{url}/readyz", HERE, MLP_FILE=str(model), **environment):
        return load(f"{url}/predict", {"rows": [table[0, :-1].tolist()]}, seconds)


def _prepare(peer, table, folder):
    python, home = peer_python(peer), folder / peer
    home.mkdir()
    np.save(home / "table.npy", table)
    fit = [python, "-W", "ignore", HERE / "fit_mlp.py", home / "table.npy", home / "model.joblib"]
    subprocess.run(fit, check=True)
    return python.with_name(peer), home / "model.joblib"
