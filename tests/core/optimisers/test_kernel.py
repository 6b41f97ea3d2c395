"""Kernels in fresh processes: what gets imported, and where the machine code is kept."""

import os
import subprocess
import sys

import pytest

KEEP_BETTER = """
import numpy as np
from service.core.optimisers.search import keep_better
x, tried = np.array([[[1], [2]], [[3], [4]]], np.float32)
keep_better(x, np.array([5.0, 5.0]), np.arange(2), tried, np.array([9.0, 0.0]))
print(x.ravel().tolist(), sum(keep_better.compiled.stats.cache_hits.values()))
"""


def run(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


@pytest.fixture
def only_in():
    """The settings under which Numba tries no other folder for its cache."""
    return lambda folder: {
        "NUMBA_CACHE_DIR": str(folder),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }


def test_the_api_does_not_import_numba():
    code = "import sys, service.cli.server; print({'numba', 'llvmlite'} & set(sys.modules))"
    assert run(code) == "set()"


def test_a_later_process_loads_what_the_first_compiled_unless_it_is_damaged(tmp_path, only_in):
    outputs = [run(KEEP_BETTER, **only_in(tmp_path)) for _ in range(2)]
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    outputs.append(run(KEEP_BETTER, **only_in(tmp_path)))
    assert outputs == ["[1.0, 4.0] 0", "[1.0, 4.0] 1", "[1.0, 4.0] 0"]


def test_a_kernel_runs_where_no_folder_can_be_made(tmp_path, only_in):
    (tmp_path / "file").touch()
    assert run(KEEP_BETTER, **only_in(tmp_path / "file" / "cache")) == "[1.0, 4.0] 0"


def test_a_kernel_runs_where_no_file_can_grow(tmp_path, only_in):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert run(no_room + KEEP_BETTER, **only_in(tmp_path)) == "[1.0, 4.0] 0"


def test_the_rehearsals_leave_nothing_for_a_job_to_compile():
    code = """
import gc
import numpy as np
from service.core.learners.learner import LearningTask
from service.core.learners.warm_up import EVERY_SEARCH, rehearse
from service.core.optimisers.kernel import Kernel
from service.core.training.algorithms import LEARNERS

def compiled_forms():
    return {len(each.compiled.signatures) for each in gc.get_objects() if type(each) is Kernel}

for learner in EVERY_SEARCH:
    rehearse(learner)
print(compiled_forms())
rng = np.random.default_rng(0)
task = LearningTask(rng.random((70, 3)), rng.random(70), np.ones(70))
for learner in [*(kind(**kind.anchored) for kind in LEARNERS.values()), *EVERY_SEARCH]:
    learner.learn(task, rng, lambda done: None)
print(compiled_forms())
"""
    assert run(code).split() == ["{1}", "{1}"]
