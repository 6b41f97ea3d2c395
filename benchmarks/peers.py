"""Environments of their own for the packages that ppvcast is measured against."""

import subprocess
import venv
from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parent


def peer_python(peer: str) -> Path:
    """The interpreter of `.venv-<peer>`, built from `requirements/<peer>.txt` when that changes."""
    requirements = BENCHMARKS / "requirements" / f"{peer}.txt"
    home = BENCHMARKS.parent / f".venv-{peer}"
    python, installed = home / "bin" / "python", home / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        print(f"Installing {peer} into {home.name}", flush=True)
        venv.create(home, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
        installed.write_text(requirements.read_text())
    return python
