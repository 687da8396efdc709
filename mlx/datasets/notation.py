"""How the training data was written, beyond the names and categories that a dataset has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from mlx._learn.base.hierarchy import Parents
from mlx.datasets.formats.form import FileForm


@dataclass(frozen=True)
class Notation:
    """What it takes to read further rows as the training rows were read. It holds no cell.

    Attributes
    ----------
    form : FileForm
    decimals : dict of str to str
        The decimal mark of each numeric feature that showed one.
    units : dict of str to str, or None
        Such as "%", "$", "kg" or "date", for each feature that had one. None if no file said.
    date_formats : dict of str to str
        Such as "%d.%m.%Y", for each feature whose dates were in a local form.
    blank_shares : dict of str to float
        The share of missing cells, for each feature that had any.
    ranges : dict of str to (float, float)
        Round numbers between which nearly all values lie, for each numeric feature that varies.
    text_lengths : dict of str to float
        The usual number of words in each text column of a file without a header.
    label_options : dict
        The options that read the labels, and their ``kind``: "labels", "tags" or "class".
    gold : tuple of str
        The columns of verified labels.
    hierarchy : dict of str to tuple of str
        Every label's parents, also those of labels that were too rare to learn.
    """

    form: FileForm = field(default_factory=FileForm)
    decimals: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] | None = None
    date_formats: Mapping[str, str] = field(default_factory=dict)
    blank_shares: Mapping[str, float] = field(default_factory=dict)
    text_lengths: Mapping[str, float] = field(default_factory=dict)
    label_options: Mapping[str, Any] = field(default_factory=dict)
    gold: tuple[str, ...] = ()
    hierarchy: Parents = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def to_plain(self) -> dict[str, Any]:
        """As a saved model holds it. These keys are a stored format."""
        return {
            "format": self.form.format,
            "suffix": self.form.suffix,
            "encoding": self.form.encoding,
            "form": self.form.settings,
            "subheader": self.form.subheader,
            "columns": self.form.column_orders,
            "decimals": dict(self.decimals),
            "units": None if self.units is None else dict(self.units),
            "dates": dict(self.date_formats),
            "blank": dict(self.blank_shares),
            "ranges": dict(self.ranges),
            "words": dict(self.text_lengths),
            "labels": dict(self.label_options),
            "gold": self.gold,
            "hierarchy": dict(self.hierarchy),
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        """The reverse of ``to_plain``. The models of earlier releases lack some keys, or all."""
        decimals = plain.get("decimals", {})
        settings = dict(plain.get("form", {}))
        if isinstance(settings.get("header_row"), list):
            settings["header_row"] = tuple(settings["header_row"])
        form = FileForm(
            format=plain.get("format", ""),
            suffix=plain.get("suffix", ""),
            encoding=plain.get("encoding", ""),
            subheader=tuple(plain.get("subheader", ())),
            column_orders=tuple(map(tuple, plain.get("columns", ()))),
            has_decimal_commas="," in decimals.values(),
            **settings,
        )
        return cls(
            form=form,
            decimals=decimals,
            units=plain.get("units", {}) if plain else None,
            date_formats=plain.get("dates", {}),
            blank_shares=plain.get("blank", {}),
            ranges={name: tuple(ends) for name, ends in plain.get("ranges", {}).items()},
            text_lengths=plain.get("words", {}),
            label_options=plain.get("labels", {}),
            gold=tuple(plain.get("gold", ())),
            hierarchy=plain.get("hierarchy", {}),
        )
