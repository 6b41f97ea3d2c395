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
    if case.meta.generation.mode.is_negative:
        return
    for part in (case.path_parameters, case.query, case.body):
        if not isinstance(part, dict):
            continue
        for name in part.keys() & IDS.keys():
            if isinstance(part[name], str) and zlib.crc32(ascii(part[name]).encode()) % 4:
                part[name] = IDS[name]
