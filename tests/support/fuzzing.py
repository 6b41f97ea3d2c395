"""Schemathesis hooks. A made-up id finds only a 404, so most valid requests get real ones."""

import contextlib
import json
import os
import zlib

import schemathesis

IDS = json.loads(os.environ["FUZZED_IDS"])


@schemathesis.hook
def before_call(context, case, **options):
    # No worker runs, so a valid wait for a new job would be held to its end.
    with contextlib.suppress(KeyError, TypeError, ValueError, OverflowError):
        if 0 < float(case.query["wait"]) <= 600:
            case.query["wait"] = 0.01
    # The stateful phase finds its own ids, in the replies to earlier requests.
    if not (case.meta.generation.mode.is_negative or case.meta.phase.name.value == "stateful"):
        for part in (case.path_parameters, case.query, case.body):
            if isinstance(part, dict):
                _use_real_ids(part)
    # With its site gone, every later request would find a 404.
    deletes_site = (case.method, case.path) == ("DELETE", "/sites/{site}")
    if deletes_site and case.path_parameters.get("site") == IDS["site"]:
        case.path_parameters["site"] = "example-pit"


def _use_real_ids(part):
    for name in part.keys() & IDS.keys():
        if isinstance(part[name], str) and zlib.crc32(ascii(part[name]).encode()) % 4:
            part[name] = IDS[name]
