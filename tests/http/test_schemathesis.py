import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from service.datasets.demo import store_demo
from tests.support.deployment import PPVCAST, Deployment
from tests.support.walk import furnish


@pytest.mark.slow
def test_no_request_gets_a_5xx_or_an_answer_that_the_document_does_not_describe(
    client, database, settings, run_jobs, tmp_path
):
    ids = furnish(client, run_jobs, "demo", store_demo(database).id)
    # The boundary cases take longest, and PostgreSQL is the stricter about what it is sent.
    phases = f"examples,{'coverage,' if settings.database_url else ''}fuzzing,stateful"
    with Deployment(tmp_path, database_url=settings.database_url) as deployment:
        secret = deployment.run("keys", "create", "fuzzing", "--scope", "admin").stdout.strip()
        api = deployment.serve("--no-worker")
        command = [
            *(PPVCAST.with_name("schemathesis"), "run", f"{api.client.base_url}/openapi.json"),
            *("--header", f"Authorization: Bearer {secret}"),
            *(
                "--phases",
                phases,
                "--max-examples",
                "25",
                "--seed",
                "1",
            ),
            # JSON Schema cannot say "metric or imperial, not both", or what a site's data allows.
            *("--checks", "all", "--exclude-checks", "positive_data_acceptance"),
            *("--suppress-health-check", "all", "--generation-database", "none", "--no-shrink"),
        ]
        hooks = Path(__file__).parents[1] / "support/fuzzing.py"
        environment = os.environ | {"SCHEMATHESIS_HOOKS": str(hooks), "FUZZED_IDS": json.dumps(ids)}
        run = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"API Links: +(\d+) covered", run.stdout)[1]) >= 10, run.stdout
