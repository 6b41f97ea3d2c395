"""The floor: a FastAPI route that reads nothing and computes nothing."""

from fastapi import FastAPI

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})


@app.get("/empty")
async def empty() -> int:
    return 0
