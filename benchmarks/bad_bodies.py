"""How soon, and in how much memory, the API refuses bodies that would be costly to parse."""

from pathlib import Path

import httpx
import psutil

from benchmarks.running_service import service, timed

MIB = 2**20
NESTED = b"[" * 12 + b"]" * 12


def listed(name, item, mebibytes):
    return b'{"%b":[%b]}' % (name, b",".join([item] * int(mebibytes * MIB / (len(item) + 1) - 9)))


def unknown_fields(count):
    return b"{%b}" % b",".join(b'"f%d":""' % number for number in range(count))


def bodies():
    million, widest = unknown_fields(1_000_000), unknown_fields(1000)
    yield "16 MiB of nested lists", "/predict", listed(b"features", NESTED, 16)
    yield "16 MiB of nested lists", "/predict/batch", listed(b"blasts", NESTED, 16)
    yield "96 MiB of nested lists", "/datasets", listed(b"records", NESTED, 96)
    for path in ("/predict", "/predict/batch", "/datasets"):
        yield "A million unknown fields", path, million
    # These stay just inside the limits, so they are parsed.
    for path, name, mebibytes in (
        ("/assess", b"receptors", 1.1),
        ("/predict/batch", b"blasts", 16),
        ("/datasets", b"records", 58),
    ):
        yield "Objects of 1,000 unknown fields", path, listed(name, widest, mebibytes)


def refusal(api, path, body):
    try:
        api.post(path, content=body, headers={"Content-Type": "application/json"})
    except httpx.HTTPStatusError as error:
        return error.response.status_code
    raise SystemExit(f"{path} took a bad body")


def peak_megabytes():
    (api,) = psutil.Process().children()
    return int(Path(f"/proc/{api.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def main():
    print("| Body | Route | Status | Seconds | API's peak so far, MB |\n|---|---|---|---|---|")
    with service() as api:
        for name, path, body in bodies():
            seconds, status = timed(refusal, api, path, body)
            print(f"| {name} | `{path}` | {status} | {seconds:.2f} | {peak_megabytes():.0f} |")


if __name__ == "__main__":
    main()
