"""``mlx methods``."""

import json

import click

from mlx.cli.terminal import print_table


@click.command()
@click.option("--schema", is_flag=True, help="Print the config's JSON Schema instead.")
def command(schema: bool) -> None:
    """List editors and classifiers, with their parameters and defaults."""
    from mlx.model.methods import METHODS
    from mlx.model.parameters import DEFAULT_BASE, defaults, estimator_class, takes_base
    from mlx.study.config.schema import config_schema
    from mlx.study.config.values import shown

    if schema:
        click.echo(json.dumps(config_schema(), indent=1))
        return
    for role, methods in METHODS.items():
        for method, (_, about) in methods.items():
            rules = estimator_class(role, method).rules
            rows = [
                (name, shown(default), rules[name].allowed.replace("'", ""))
                for name, default in defaults(role, method).items()
            ]
            if takes_base(role, method) and method != "sklearn":
                rows.insert(0, ("base", DEFAULT_BASE, "a classifier's entry"))
            click.echo(f"{click.style(method, bold=True)} ({role})\n{about}.")
            if rows:
                print_table(("parameter", "default", "values"), rows, left=3)
            click.echo()
