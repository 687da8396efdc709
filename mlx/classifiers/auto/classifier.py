"""The classifier that needs no tuning."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.many_labels import are_many
from mlx._learn.base.parameters import BOOLEAN, SEED
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import top_label
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.validation.out_of_sample import InnerFolds
from mlx._runtime.cache import Cache, caching
from mlx._runtime.progress import report_progress
from mlx.classifiers.auto.calibration import Calibration, blend_weights
from mlx.classifiers.auto.members import Member, members_for, members_without_rows
from mlx.classifiers.base import ProbabilityClassifier
from mlx.classifiers.decision import METRIC_NAME, decision_for
from mlx.classifiers.views import FEATURE_GROUPS, ViewMaker, Views
from mlx.errors import MlxError

_LABEL_TREES = 5


@dataclass(eq=False, repr=False)
class AutoClassifier(ProbabilityClassifier):
    """A weighted mix of several models, which sets itself from its training rows.

    1. The members that suit the data score each training row without having learned from it.
    2. They are weighted for the least squared error of those scores.
    3. Logistic regressions turn the scores into calibrated probabilities.
    4. Each row gets the label set that is best for ``metric``, or else its likeliest class.

    Where labels are many, its one member is a ``LabelTree`` of five trees.

    Parameters
    ----------
    metric : str, default="accuracy"
        The name of the metric that label sets are picked for. A ranking metric or an unknown name
        counts as "accuracy". It does not change the probabilities.
    feature_groups : dict of str to (int, int), default=None
        The start and stop of each run of columns that is weighted already, such as a text's
        TF-IDF or its embedding. Other columns are scaled as their content suggests.
    nominal, random_state
        As for :class:`MLkNN`.
    keep_rows : bool, default=True
        False uses only members that keep no training row: the linear SVM, the trees, and ridges
        on the centres of three rows each.

    Attributes
    ----------
    members_ : dict of str to float
        The weight of each member that was tried, the heaviest first. They sum to 1.

    References
    ----------
    Wang and Manning (2012). Baselines and bigrams: simple, good sentiment and topic
    classification. ACL.

    Lipton, Elkan and Narayanaswamy (2014). Optimal thresholding of classifiers to maximize F1
    measure. ECML PKDD.

    Examples
    --------
    >>> from mlx.datasets import load
    >>> gardens = load("synthetic-gardens-clean")
    >>> model = AutoClassifier().fit(gardens.frame()[:400], gardens.Y[:400])
    >>> model.predict_proba(gardens.frame()[400:]).shape
    (200, 5)
    >>> round(sum(model.members_.values()), 6)
    1.0
    """

    revision = 2
    takes_sparse_labels: ClassVar = True
    rules: ClassVar = {
        "metric": METRIC_NAME,
        "feature_groups": FEATURE_GROUPS,
        "random_state": SEED,
        "keep_rows": BOOLEAN,
    }

    metric: str = "accuracy"
    _: KW_ONLY
    feature_groups: Mapping[str, Sequence[int]] | None = None
    nominal: Any = "auto"
    random_state: int | None = 0
    keep_rows: bool = True

    def reads_label_texts(self, n_labels: int, n_rows: int, n_features: int) -> bool:
        return are_many(n_labels, n_rows, n_features)

    def _fit(self, rows: Rows) -> None:
        if len(rows) < 2:
            raise MlxError("auto needs at least 2 training rows to validate on; got 1 sample.")
        self._tree = None
        if rows.targets.multilabel and are_many(len(rows.targets.classes), *rows.X.values.shape):
            from mlx.classifiers.label_tree.classifier import LabelTree

            tree = LabelTree(_LABEL_TREES, **self.get_params() | {"nominal": rows.X.nominal})
            self._tree = tree.fit_rows(replace(rows, X=rows.X.values))
            self.members_ = {"label tree": 1.0}
        else:
            self._fit_members(rows)

    def _fit_members(self, rows: Rows) -> None:
        table, labels, multilabel = rows.X, rows.targets.matrix, rows.targets.multilabel
        self._view_maker = ViewMaker(table, self.feature_groups or {})
        views = self._view_maker.transform(table)
        seed = int(np.random.default_rng(self.random_state).integers(2**31))
        folds = InnerFolds.for_method(rows, seed)
        # The settings of SVM-S share their learned bandwidths.
        with caching(Cache(100 * 2**20)):
            if self.keep_rows:
                members = members_for(views, labels, multilabel, seed)
            else:
                members = members_without_rows(views, labels, seed)
            estimates = self._validate(members, views, folds)
            scored_labels = labels[folds.scored]
            weights = blend_weights(estimates, scored_labels)
            used = weights.sum(axis=1) > 0
            self._members = list(compress(members.values(), used))
            for member in self._members:
                member.finish(views, labels)
                if not self.keep_rows:
                    member.compact()
        shares = zip(members, weights.mean(axis=1).tolist(), strict=True)
        self.members_ = dict(sorted(shares, key=lambda pair: -pair[1]))
        estimates = list(compress(estimates, used))
        self._calibration = Calibration(estimates, weights[used], scored_labels, multilabel)
        self._held_out = self._calibration.transform(estimates).astype(np.float32)
        if multilabel:
            self._decision = decision_for(self.metric, self._held_out, scored_labels)

    def _validate(self, members: dict[str, Member], views: Views, folds: InnerFolds) -> list[Array]:
        """Each member's out-of-sample estimates of the labels."""
        estimates: list[Array] = []
        for name, member in members.items():
            report_progress(f"validating {name}", len(estimates) / len(members))
            estimates.append(member.validate(views, folds.labels, folds).astype(np.float32))
        report_progress("calibrating", 1)
        return estimates

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        if self._tree:
            return self._tree.predict_and_score(table.values)
        views = self._view_maker.transform(table)
        chances = self._calibration.transform([member.predict(views) for member in self._members])
        if self._targets.multilabel:
            return self._decision.apply(chances), chances
        return top_label(chances, self._targets.frequency), chances

    def free_scores(self) -> Array | None:
        return None if self._tree else self._held_out

    def diagnostics(self) -> dict[str, Any]:
        return {"members": self.members_}
