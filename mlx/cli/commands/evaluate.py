"""``mlx evaluate``."""

from pathlib import Path
from typing import Any

import click

from mlx.cli.data_options import form_options, label_options
from mlx.cli.options import format_option, is_model, trust_option
from mlx.cli.progress import stopping_on_interrupt, working
from mlx.cli.terminal import notice, print_records
from mlx.errors import MlxError


@click.command()
@click.argument("saved", metavar="MODEL.mlx", type=click.Path(path_type=Path))
@click.argument("labelled", type=click.Path(path_type=Path))
@click.option("--by", type=click.Choice(["label"]), help="One row for each label.")
@format_option
@trust_option
@label_options
@form_options
def command(
    saved: Path, labelled: Path, by: str | None, form: str, trust_code: bool, **options: Any
) -> None:
    """Measure a saved model on the rows of LABELLED, with 95% intervals.

    LABELLED is read as the training file was, labels too, unless the options say otherwise.
    """
    with stopping_on_interrupt(has_jobs=False):
        from mlx.cli.quality import print_labels, print_overall
        from mlx.datasets.new_rows import load_labelled
        from mlx.experiment.estimate import predictions_for, warn_of_training_rows
        from mlx.metrics.intervals import each_label, overall
        from mlx.model import load

        if is_model(labelled):
            raise MlxError(f"The model comes first: mlx evaluate {labelled} {saved}")
        with working("loading"):
            model = load(saved, trust_code=trust_code)
        data = load_labelled(labelled, model.schema, **options)
        for message in data.notices:
            notice(message)
        warn_of_training_rows(model, data)
        with working("measuring"):
            answers = predictions_for(data, *model.predict_and_score(data))
            if by:
                records = each_label(answers, data.label_names)
            else:
                records = [{"dataset": data.name, "rows": len(data)} | overall(answers)]
    title = f"{saved} on the {len(data):,} rows of {labelled}, with 95% intervals"
    if form != "table":
        print_records(records, form)
    elif by:
        print_labels(records, title)
    else:
        print_overall(records[0], data.multilabel, title)
