"""``mlx init``."""

import os
import shlex
from importlib.resources import files
from pathlib import Path
from typing import Any

import click

from mlx.cli.data_options import data_options
from mlx.cli.options import refuse_options
from mlx.cli.terminal import notice, plain
from mlx.errors import MlxError
from mlx.runtime.files import write_file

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
    if path.exists() and not force:
        raise MlxError(f"{path} exists. Give another name, or --force to replace it.")
    if source is None:
        refuse_options(options, "describes a data file: name one with --from.")
        write_file(path, files("mlx.cli.commands").joinpath("starter.yaml").read_bytes())
    elif path.exists() and Path(source).exists() and path.samefile(source):
        raise MlxError(f"{path} is the data, and is never written over. Give another name.")
    else:
        write_file(path, _config_for(source, options, path.resolve().parent))
    click.echo(plain(f"Wrote {path}. Run it with: mlx run {shlex.quote(str(path))}"))


def _config_for(source: str, options: dict[str, Any], home: Path) -> str:
    import yaml

    from mlx.base.many_labels import are_many
    from mlx.cli.usual_features import usual_text_features
    from mlx.datasets import load
    from mlx.datasets.describe import column_concerns

    data = load(source, **options)
    for message in (*data.notices, *column_concerns(data)):
        notice(message)
    entry = {"path": source} | {k: v for k, v in options.items() if v is not None and v != []}
    if data.text:
        entry["text_features"] = options["text_features"]
        if options["text_features"] is None:
            entry["text_features"] = list(usual_text_features(data))
        entry["distance"] = "cosine"
    for key in ("path", "labels", "label_names", "hierarchy", "embedding"):
        if isinstance(written := entry.get(key), str) and Path(written).exists():
            entry[key] = Path(os.path.relpath(Path(written).resolve(), home)).as_posix()
    lines = yaml.safe_dump([entry], sort_keys=False, allow_unicode=True, default_flow_style=None)
    has_many = data.multilabel and are_many(len(data.label_names), len(data))
    return _FOR_A_FILE.format(
        dataset="".join(f"  {line}\n" for line in lines.split("\n")[:-1]),
        methods=_FOR_MANY_LABELS if has_many else _METHODS,
    )
