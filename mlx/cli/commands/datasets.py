"""``mlx datasets``."""

import click

from mlx.cli.options import format_option
from mlx.cli.terminal import plain, print_records, print_table


@click.group(invoke_without_command=True, subcommand_metavar="[fetch NAME...]")
@format_option
@click.pass_context
def command(context: click.Context, form: str) -> None:
    """List the datasets that can be used by name: their sizes, credits and what is at hand.

    Files are looked for in the folder that MLX_DATA names, then in the cache; the others are
    downloaded when they are first used.
    """
    if context.invoked_subcommand:
        return
    from mlx.datasets.catalog import entries as catalog
    from mlx.datasets.catalog.download import cache_folder

    rows = [catalog.overview(entry) for entry in catalog.entries().values()]
    if form != "table":
        print_records(rows, form)
        return
    for kind, heading in (("multi-label", "labels"), ("single-label", "classes")):
        cells = [
            [
                row["dataset"],
                *(f"{row[key]:,}" for key in ("instances", "features", "labels")),
                "yes" if row["split"] else "",
                f"{max(row['bytes'] / 1e6, 0.1):.1f}" if row["bytes"] else "",
                row["at_hand"],
            ]
            for row in rows
            if row["kind"] == kind
        ]
        header = ["name", "rows", "features", heading, "split", "MB", "at hand"]
        print_table(header, cells, title=kind.capitalize())
        click.echo()
    names_by_credit: dict[str, list[str]] = {}
    for row in rows:
        names_by_credit.setdefault(row["credit"], []).append(row["dataset"])
    click.secho("Credits", bold=True)
    for credit, names in names_by_credit.items():
        click.echo(click.wrap_text(f"{', '.join(names)}: {credit}", subsequent_indent="    "))
    click.echo(plain(f"\nDownloads go to {cache_folder()}."))


@command.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
def fetch(names: tuple[str, ...]) -> None:
    """Download datasets ahead of time, with their standard splits."""
    from mlx.datasets.catalog import entries as catalog

    for entry in [catalog.require(name) for name in names]:
        paths = [catalog.fetch_file(file) for file in entry.every_file]
        click.echo(plain(f"{entry.name}: {f'in {paths[0].parent}' if paths else 'built in'}"))
