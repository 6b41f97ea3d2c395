"""Settings, read from environment variables that start with PPVCAST_."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from pydantic import Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from service.cores import usable_cores

ENV_PREFIX = "PPVCAST_"
DEFAULT_STALL_S = 30.0
_SCHEMES = {
    "database_url": ("postgresql://", "postgres://", "postgresql+psycopg://", "sqlite:///"),
    "broker_url": ("redis://", "rediss://"),
}
_ORIGIN = r"https?://[\w.:\[\]-]+"


def sqlite_url(file: Path) -> str:
    return f"sqlite:///{quote(os.fsencode(file))}"


class Settings(BaseSettings):
    """docs/deployment.md describes each one."""

    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("ppvcast-data")
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    queue: str = "ppvcast"
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    worker_slots: PositiveInt = Field(default_factory=usable_cores)
    job_processes: PositiveInt = Field(default_factory=lambda: min(usable_cores(), 8))
    low_priority: bool = True
    job_deadline_s: PositiveFloat = 4 * 3600
    lease_s: float = Field(default=30, ge=2, allow_inf_nan=False)
    stall_s: float = Field(default=DEFAULT_STALL_S, ge=1, le=86_400)
    max_queued_jobs: PositiveInt = 5000
    public_url: str | None = None
    cors_origins: str = ""

    @field_validator("database_url", "broker_url")
    @classmethod
    def _is_supported(cls, url: str | None, field: ValidationInfo) -> str | None:
        schemes = _SCHEMES[str(field.field_name)]
        if url and not url.startswith(schemes):
            raise ValueError(f"it must start with {' or '.join(schemes)}")
        return url

    @field_validator("public_url")
    @classmethod
    def _is_address(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(rf"{_ORIGIN}(/[\w.~%-]+)*/?", url, re.ASCII):
            raise ValueError("it must be an address such as https://mine.example/ppvcast")
        return url

    @field_validator("cors_origins")
    @classmethod
    def _are_origins(cls, origins: str) -> str:
        for origin in _split(origins):
            if origin != "*" and not re.fullmatch(_ORIGIN, origin, re.ASCII):
                raise ValueError(f"{origin} must be a scheme and host, as in https://mine.example")
        return origins

    @property
    def origins(self) -> list[str]:
        return _split(self.cors_origins)

    @property
    def database(self) -> str:
        return self.database_url or sqlite_url(self.data_dir.resolve() / "ppvcast.sqlite3")

    @property
    def broker_file(self) -> Path | None:
        """The embedded broker's own SQLite file. None when a broker is named."""
        return None if self.broker_url else self.data_dir.resolve() / "broker.sqlite3"

    def environment(self) -> dict[str, str]:
        """The variables that give another process these settings."""
        values = self.model_dump(exclude_none=True)
        return {f"{ENV_PREFIX}{name.upper()}": str(value) for name, value in values.items()}


def _split(origins: str) -> list[str]:
    return origins.lower().replace(",", " ").split()
