"""``mlx init``."""

import os
import shlex
from importlib.resources import files
from pathlib import Path
from typing import Any

import click

from mlx._learn.base.many_labels import are_many
from mlx._runtime.files import check_outputs, write_file
from mlx.cli.data_options import data_options
from mlx.cli.options import refuse_options
from mlx.cli.terminal import plain
from mlx.datasets.formats.storage import user_path
from mlx.datasets.load import input_files, open_source
from mlx.datasets.options import Options
from mlx.errors import note

_FOR_A_FILE = """\
# A study of one file. Paths are relative to this config.
version: 1
seed: 0

datasets:
{dataset}
validation: {{folds: 5}}  # or {{group: COLUMN}}, {{time: COLUMN}}

{methods}"""
_METHODS = """\
editors: [none]  # add `likelihood` to see what dropping doubtful training rows gains

threshold: tuned  # the cut from scores to labels is chosen inside each training part

classifiers:  # `mlx methods` lists them, with their parameters
  - {method: auto, threshold: own}  # it chooses its label sets itself
  - {method: logistic, tune: {C: [1, 10]}}
  - ml-knn
"""
_FOR_MANY_LABELS = """\
tuning: {metric: p_at_5}  # the share of right labels among each row's best five

classifiers: [auto]  # for this many labels; {method: label-tree, n_trees: 1} is quicker
"""


@click.command()
@click.argument("path", default="study.yaml", type=click.Path(path_type=Path))
@click.option("--from", "source", metavar="DATA", help="Write the config for this data file.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@data_options
def command(path: Path, source: str | None, force: bool, **options: Any) -> None:
    """Write a commented config to PATH (study.yaml), which runs as it is.

    It is for built-in data, or with --from and the options that describe it, for your own.
    """
    if path.is_dir():
        path /= "study.yaml"
    given = Options.of(**options)
    check_outputs([path], [] if source is None else input_files(source, given), force)
    if source is None:
        refuse_options(options, "describes a data file: name one with --from.")
        write_file(path, files("mlx.cli.commands").joinpath("starter.yaml").read_bytes())
    else:
        write_file(path, _config_for(source, given, path.resolve().parent))
    click.echo(plain(f"Wrote {path}. Run it with: mlx run {shlex.quote(str(path))}"))


def _config_for(source: str, options: Options, home: Path) -> str:
    import yaml

    from mlx.model.features import usual_text_features

    loaded = open_source(source, options)
    data = loaded.dataset
    for notice in data.notices:
        note(notice)
    # A config spells out how the file's concerns were mended. The catalogue has its own settings.
    paths = {"path": user_path(source)} if user_path(source).exists() else {}
    options = loaded.options if paths else options
    entry: dict[str, Any] = {"path": source}
    for key, value in options.given.items():
        entry[key] = list(value) if isinstance(value, tuple) else value
    for key, path in (paths | options.named_files()).items():
        entry[key] = Path(os.path.relpath(path.resolve(), home)).as_posix()
    if data.text:
        counted = data.text_features if data.chose_text_features else usual_text_features(data)
        entry["text_features"] = list(counted)
        entry["distance"] = "cosine"
    lines = yaml.safe_dump([entry], sort_keys=False, allow_unicode=True, default_flow_style=None)
    has_many = data.multilabel and are_many(len(data.label_names), len(data))
    return _FOR_A_FILE.format(
        dataset="".join(f"  {line}\n" for line in lines.split("\n")[:-1]),
        methods=_FOR_MANY_LABELS if has_many else _METHODS,
    )
