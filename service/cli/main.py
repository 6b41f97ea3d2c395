"""The `ppvcast` command. Each command imports what it needs when run, so that help is instant."""

import click

from service.cli.assess import assess
from service.cli.backup import backup, restore
from service.cli.blast import blast
from service.cli.compliance import compliance
from service.cli.keys import keys
from service.cli.log import log
from service.cli.predict import charge_table, max_charge, min_distance, predict
from service.cli.receptor import receptor
from service.cli.report import report
from service.cli.serve import serve, worker
from service.cli.site import site
from service.cli.train import train


@click.group(
    commands=[
        serve,
        worker,
        keys,
        backup,
        restore,
        log,
        site,
        train,
        predict,
        max_charge,
        min_distance,
        charge_table,
        assess,
        receptor,
        blast,
        compliance,
        report,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="ppvcast")
def main() -> None:
    """Predict the ground vibration of a blast from a site's own records."""
