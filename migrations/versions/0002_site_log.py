"""Give each site a log, built from the dataset that it served."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from service.ingest.text import fold_name

revision = "0002"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    _create_log_tables()
    _create_visits()
    _extend_sites()
    _extend_datasets()
    tables = sa.MetaData()
    tables.reflect(op.get_bind())
    _list_flagged_records(tables)
    for site in op.get_bind().execute(sa.select(tables.tables["sites"])).all():
        _build_log(tables, site)
    _rebuild_other_tables()


def _required(name: str, kind: Any, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default)


def _of_site(table: str) -> tuple[sa.Column[Any], sa.ForeignKeyConstraint]:
    key = sa.ForeignKeyConstraint(["site"], ["sites.name"], name=f"fk_{table}_site")
    return _required("site", sa.Text()), key


def _create_log_tables() -> None:
    op.create_table(
        "stations",
        *_of_site("stations"),
        _required("key", sa.Text()),
        _required("name", sa.Text()),
        *(sa.Column(name, sa.Double()) for name in ("x_m", "y_m", "z_m")),
        sa.PrimaryKeyConstraint("site", "key", name="pk_stations"),
    )
    op.create_table(
        "blasts",
        _required("id", INTEGER),
        *_of_site("blasts"),
        _required("key", sa.Text()),
        _required("blast_id", sa.Text()),
        sa.Column("key_id", sa.Text()),
        _required("created_at", sa.DateTime()),
        sa.Column("replaced_at", sa.DateTime()),
        _required("summary", JSON),
        _required("delays", JSON),
        _required("features", JSON),
        _required("holes", JSON),
        sa.PrimaryKeyConstraint("id", name="pk_blasts"),
    )
    op.create_index("ix_blasts_site_key", "blasts", ["site", "key"])
    op.create_table(
        "readings",
        *_of_site("readings"),
        _required("entry", INTEGER),
        _required("reading", INTEGER),
        sa.Column("replaced_by", INTEGER),
        _required("status", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("contradicts", INTEGER),
        _required("sent_again", sa.Boolean()),
        _required("retired", sa.Boolean()),
        _required("order_time", sa.DateTime()),
        _required("logged_at", sa.DateTime()),
        *(sa.Column(name, sa.Text()) for name in ("key_id", "dataset_id", "file_name")),
        sa.Column("line", INTEGER),
        *(sa.Column(name, sa.Text()) for name in ("blast_key", "blast_id", "station")),
        sa.Column("date", sa.Date()),
        *(_required(name, sa.Double()) for name in ("distance_m", "charge_kg", "ppv_mm_s")),
        _required("censoring", INTEGER),
        sa.Column("features", JSON),
        sa.Column("details", JSON),
        sa.Column("forecast_model_id", sa.Text()),
        sa.Column("forecast_mm_s", sa.Double()),
        sa.Column("forecast_upper_mm_s", sa.Double()),
        sa.Column("forecast_widening", sa.Double()),
        sa.Column("forecast_airblast_db", sa.Double()),
        sa.Column("forecast_airblast_upper_db", sa.Double()),
        sa.Column("forecast_airblast_widening", sa.Double()),
        sa.PrimaryKeyConstraint("site", "entry", name="pk_readings"),
    )
    for columns in (
        ["reading"],
        ["blast_key"],
        ["distance_m", "charge_kg"],
        ["order_time", "reading"],
    ):
        op.create_index(f"ix_readings_site_{'_'.join(columns)}", "readings", ["site", *columns])


def _create_visits() -> None:
    op.create_table(
        "visits",
        _required("digest", sa.Text()),
        _required("key_id", sa.Text()),
        _required("ends_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("digest", name="pk_visits"),
        sa.ForeignKeyConstraint(["key_id"], ["api_keys.id"], name="fk_visits_key_id"),
    )


def _extend_sites() -> None:
    counts = ("last_entry", "log_position", "readings", "held", "trained_position")
    for column in (
        *(_required(name, INTEGER, "0") for name in counts),
        *(_required(n, sa.Boolean(), sa.false()) for n in ("simulated", "law_confirmed", "pinned")),
        *(_required(name, JSON, "[]") for name in ("features", "file_layouts")),
        _required("ppv_kind", sa.Text(), "component"),
        *(sa.Column(name, sa.Text()) for name in ("law_id", "snapshot_id")),
        *(sa.Column(name, JSON) for name in ("profile", "scorecard", "verdict", "training")),
    ):
        op.add_column("sites", column)


def _extend_datasets() -> None:
    op.add_column("datasets", _required("kind", sa.Text(), "upload"))
    op.add_column("datasets", _required("format", INTEGER, "1"))
    op.add_column("datasets", sa.Column("log_position", INTEGER))
    op.add_column("datasets", sa.Column("log", JSON))


def _rebuild_other_tables() -> None:
    with op.batch_alter_table("records", table_kwargs={"sqlite_with_rowid": False}) as records:
        records.drop_column("flag")
        records.add_column(sa.Column("details", JSON))
    # SQLite reads a column quickly only if it comes before the large ones.
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    with op.batch_alter_table("models", recreate="always" if on_sqlite else "auto") as models:
        models.drop_column("beats_usbm")
        automatic = _required("automatic", sa.Boolean(), sa.false())
        models.add_column(automatic, insert_before="created_at" if on_sqlite else None)
    with op.batch_alter_table("servings") as servings:
        servings.drop_constraint("fk_servings_model_id", type_="foreignkey")
    with op.batch_alter_table("jobs") as jobs:
        jobs.alter_column("dataset_id", existing_type=sa.Text(), nullable=True)
    op.create_index("ix_jobs_site_started_at", "jobs", ["site", "started_at"])


def _list_flagged_records(tables: sa.MetaData) -> None:
    """A dataset now lists its flagged records, so that a child can share its parent's."""
    connection, datasets, records = (
        op.get_bind(),
        tables.tables["datasets"],
        tables.tables["records"],
    )
    flagged = sa.select(*records.c["dataset_id", "flag", "part", "number"])
    numbers = defaultdict(list)
    for *group, number in connection.execute(flagged.where(records.c.flag.is_not(None))):
        numbers[tuple(group)].append(number)
    for id_, suspects, exclusions in connection.execute(
        sa.select(*datasets.c["id", "suspects", "exclusions"])
    ).all():
        listed = {
            "suspects": [
                s | {"numbers": sorted(numbers[id_, s["flag"], s["part"]])} for s in suspects
            ],
            # The excluded records of these datasets carry their reason themselves.
            "exclusions": [exclusion | {"numbers": []} for exclusion in exclusions],
        }
        connection.execute(sa.update(datasets).filter_by(id=id_).values(listed))


def _build_log(tables: sa.MetaData, site: sa.Row[Any]) -> None:
    connection = op.get_bind()
    models, datasets = tables.tables["models"], tables.tables["datasets"]
    versions = sa.select(*models.c["id", "dataset_id", "job_id"]).filter_by(site=site.name)
    laws = versions.filter_by(job_id=None).order_by(models.c.version.desc())
    served = connection.execute(
        versions.filter_by(id=site.model_id) if site.model_id else laws
    ).first()
    uploads = sa.select(datasets).filter_by(site=site.name).order_by(datasets.c.id.desc())
    dataset = connection.execute(
        uploads.filter_by(id=served.dataset_id) if served else uploads
    ).first()
    if dataset is None:
        return
    count = _copy_readings(tables, dataset)
    connection.execute(sa.update(datasets).filter_by(id=dataset.id).values(log_position=count))
    state = {
        **dict.fromkeys(("last_entry", "log_position", "readings", "trained_position"), count),
        **{name: getattr(dataset, name) for name in ("ppv_kind", "simulated", "features")},
        "snapshot_id": dataset.id,
        "law_id": dataset.usbm and dataset.usbm["model_id"],
        **_upkeep(tables, site, served.job_id if served else None, dataset.features),
    }
    connection.execute(sa.update(tables.tables["sites"]).filter_by(name=site.name).values(state))


def _upkeep(
    tables: sa.MetaData, site: sa.Row[Any], job_id: str | None, features: list[Any]
) -> dict[str, Any]:
    """A model that a job chose is retrained with that job's settings. Any other is pinned."""
    connection, servings, jobs = op.get_bind(), tables.tables["servings"], tables.tables["jobs"]
    action = connection.scalar(
        sa.select(servings.c.action).filter_by(site=site.name, ended_at=None)
    )
    upkeep: dict[str, Any] = {"pinned": bool(site.model_id) and action != "chosen_by_job"}
    request = connection.scalar(sa.select(jobs.c.request).filter_by(id=job_id))
    if request and request["recipe"] != "paper":
        usual = [feature["name"] for feature in features if feature["use"] != "other"]
        upkeep["training"] = request | {
            "site": site.name,
            "dataset_id": None,
            "choose": "always",
            "features": None if request["features"] == usual else request["features"],
            "validation": request["validation"] | {"dataset_id": None},
        }
    return upkeep


def _copy_readings(tables: sa.MetaData, dataset: sa.Row[Any]) -> int:
    connection, records = op.get_bind(), tables.tables["records"]
    usable = (
        sa.select(records).filter_by(dataset_id=dataset.id).where(records.c.status != "rejected")
    )
    names = [feature["name"] for feature in dataset.features]
    stations: dict[str, str] = {}
    latest, entries = datetime(1900, 1, 1), []
    for number, record in enumerate(connection.execute(usable.order_by(records.c.number)), 1):
        fired = datetime.combine(record.date, datetime.min.time()) if record.date else latest
        latest = max(latest, min(fired, dataset.created_at))
        inputs = zip(names, record.features, strict=True)
        entries.append(
            {
                "site": dataset.site,
                "entry": number,
                "reading": number,
                "sent_again": False,
                "retired": False,
                "order_time": fired,
                "logged_at": dataset.created_at,
                "dataset_id": dataset.id,
                "file_name": dataset.parts[record.part - 1]["file_name"],
                "blast_key": record.blast_id and fold_name(record.blast_id),
                "station": record.station
                and stations.setdefault(fold_name(record.station), record.station),
                "distance_m": float(f"{record.distance_m:.12g}"),
                "charge_kg": float(f"{record.charge_kg:.12g}"),
                "features": {name: value for name, value in inputs if value is not None},
                **{
                    name: getattr(record, name)
                    for name in ("status", "line", "blast_id", "date", "ppv_mm_s", "censoring")
                },
            }
        )
    for table, rows in (
        ("readings", entries),
        ("stations", [{"site": dataset.site, "key": k, "name": n} for k, n in stations.items()]),
    ):
        if rows:
            connection.execute(sa.insert(tables.tables[table]), rows)
    return len(entries)
