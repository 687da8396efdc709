"""The models that ``AutoClassifier`` weighs, and which of them suit which data."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse, unit_rows
from mlx._learn.base.copies import joined_groups
from mlx._learn.kernels.ridge import CHOLESKY_ROWS, KernelRidge
from mlx._learn.neighbors.index import NeighborIndex, Neighbors, tie_ranks
from mlx._learn.validation.out_of_sample import InnerFolds, in_row_order, out_of_sample
from mlx._runtime.progress import report_progress
from mlx._runtime.threads import map_blocks, row_blocks
from mlx.classifiers.auto.calibration import MarginScale
from mlx.classifiers.auto.centres import averaging_matrix, distinct_rows
from mlx.classifiers.auto.forest import PlainForest
from mlx.classifiers.svm_s import SVMS
from mlx.classifiers.views import Views

# Members that are cubic in the rows and need folds too stop at this many rows.
_FEW_ROWS = 2500
_PENALTY_ROWS = 600
_FREE_TEXT_TERMS = 2500
_DENSE_CELLS = 50_000_000
_TREES, _TREE_CELLS, _TREE_LABELS = 100, 100_000, 100
# A split tries this share of the features, up to this many.
_TRIED_SHARE, _MOST_TRIED = 0.3, 100
# The farthest neighbour counts exp(-decay) times as much as the nearest.
_NEIGHBORS, _NEIGHBOR_DECAY = 20, 3
# A term is rare if at most this share of the rows has it, within these numbers of rows.
_RARE_SHARE, _RARE_ROWS = 0.015, (10, 100)
_PRIOR_VOTE = 0.02
# The search for C takes a step only if that brings the loss under this share of the best.
_FIRST_C, _C_RANGE, _WORTHWHILE_LOSS = 0.2, (0.01, 20), 0.995
_SVM_ROWS, _SVM_CLASSES = 4000, 50
# With fewer different rows, some fold would have next to no centre.
_ROWS_FOR_CENTRES = 30
# Rows have a length of about 1, so weights rounded to this move a margin by about 0.005.
_WEIGHT_STEP = 1 / 64
# The bandwidth, C and gamma_factor.
_SVM_SETTINGS = (("learned", 1, 1), ("learned", 10, 1), ("learned", 300, 0.25), ("none", 3, 1))


class Member:
    """A model of the (rows, labels) matrix that can score its training rows out of sample.

    A subclass implements ``fit``, or ``fit_with_free_scores`` if it has such scores.
    """

    def __init__(self, seed: int, view: str = "all") -> None:
        self._seed, self._view = seed, view

    def validate(self, views: Views, labels: Array, folds: InnerFolds) -> Array:
        """The out-of-sample scores of the rows ``folds.scored``."""

        def fit_and_score(train: Array, test: Array) -> Array:
            self._is_final = False
            self.fit(views.take(train), labels[train])
            return self.predict(views.take(test)).astype(np.float32)

        def free() -> Array | None:
            return self.fit_with_free_scores(views, labels, folds.splitter.copies)

        self._is_final = True
        return in_row_order(out_of_sample(folds, fit_and_score, free, free_skips_copies=True))

    def finish(self, views: Views, labels: Array) -> None:
        """Learn from all rows, unless ``validate`` has done so."""
        if not self._is_final:
            self.fit(views, labels)

    def compact(self) -> None:
        """Turn what it has learned into small, plain arrays, for a model without rows."""

    def fit(self, views: Views, labels: Array) -> None:
        """Learn from these rows."""
        self.fit_with_free_scores(views, labels, None)

    def fit_with_free_scores(
        self, views: Views, labels: Array, copies: Array | None
    ) -> Array | None:
        """Learn from these rows, and return the scores that each gets without it and its copies."""
        return None

    def predict(self, views: Views) -> Array:
        """(rows, labels) scores."""
        raise NotImplementedError


class ScaledMember(Member):
    """An SVM whose margins are turned into estimates of the labels, like the others' scores."""

    def __init__(self, svm: Member) -> None:
        self._svm = svm

    def validate(self, views: Views, labels: Array, folds: InnerFolds) -> Array:
        margins = self._svm.validate(views, labels, folds)
        self._scale = MarginScale(margins, labels[folds.scored])
        return self._scale.transform(margins)

    def finish(self, views: Views, labels: Array) -> None:
        self._svm.finish(views, labels)

    def compact(self) -> None:
        self._svm.compact()

    def predict(self, views: Views) -> Array:
        return self._scale.transform(self._svm.predict(views))


def _penalty(points: Matrix, labels: Array, seed: int, copies: Array | None) -> float:
    """The best penalty on a sample. It stands for the noise, so more rows change it little."""
    rows = np.random.default_rng(seed).permutation(len(labels))[:_PENALTY_ROWS]
    copies = None if copies is None else copies[rows]
    ridge = KernelRidge(points[rows], False, seed, kernel="laplacian", copies=copies)
    return ridge.fit(labels[rows])[2]


class RidgeMember(Member):
    """Kernel ridge regression on one of the views, validated by leave-one-out."""

    def _ridge(self, views: Views, labels: Array, copies: Array | None) -> KernelRidge:
        points = getattr(views, self._view)
        penalty = _penalty(points, labels, self._seed, copies)
        return KernelRidge(
            points, False, self._seed, kernel="laplacian", penalty=penalty, copies=copies
        )

    def fit_with_free_scores(self, views: Views, labels: Array, copies: Array | None) -> Array:
        scores, self._model, _ = self._ridge(views, labels, copies).fit(labels)
        return scores

    def predict(self, views: Views) -> Array:
        return self._model.predict(getattr(views, self._view))


def _grouped_view(views: Views) -> Matrix:
    """What the rows of a centre are similar and different in."""
    return views.embedding if views.embedding.shape[1] else views.numbers


class CentresMember(RidgeMember):
    """The ridge with its kernel at the centres of a few rows each, and at no row."""

    def _ridge(self, views: Views, labels: Array, copies: Array | None) -> KernelRidge:
        points = getattr(views, self._view)
        # All views get the same groups, since overlapping means could be solved for the rows.
        centres = averaging_matrix(_grouped_view(views), self._seed) @ points
        if not centres.shape[0]:
            centres = np.zeros((1, points.shape[1]))
        return KernelRidge(points, False, self._seed, copies=copies, landmarks=centres)


class WeightedRidgeMember(Member):
    """Kernel ridge regression with each feature stretched by its correlation with the labels."""

    def fit(self, views: Views, labels: Array) -> None:
        points = views.all
        variance = (points * points).mean(axis=0) - points.mean(axis=0) ** 2
        covariance = np.linalg.norm(points.T @ (labels - labels.mean(axis=0)), axis=1) / len(labels)
        self._weights = np.where(variance > 1e-12, covariance / np.sqrt(variance.clip(1e-12)), 0)
        ridge = KernelRidge(
            self._weighted(points), False, self._seed, kernel="laplacian", penalty=0.1
        )
        self._model = ridge.fit(labels)[1]

    def _weighted(self, points: Matrix) -> Matrix:
        return points @ sparse.diags_array(self._weights)

    def predict(self, views: Views) -> Array:
        return self._model.predict(self._weighted(views.all))


class NeighborsMember(Member):
    """The label shares among the nearest rows, the nearer ones counting more."""

    def fit_with_free_scores(self, views: Views, labels: Array, copies: Array | None) -> Array:
        points, ranks = getattr(views, self._view), tie_ranks(len(labels), "random", self._seed)
        self._index = NeighborIndex(points, "cosine" if is_sparse(points) else "euclidean", ranks)
        self._labels = labels
        n_others = len(labels) - (1 if copies is None else int(np.bincount(copies).max()))
        self._k = min(_NEIGHBORS, max(n_others, 1))
        if not n_others:
            # A fold of one row can be learned from, but has no other row to score it.
            return labels
        return self._shares(self._index.leave_one_out(self._k, copies=copies))

    def _shares(self, neighbors: Neighbors) -> Array:
        beyond = neighbors.distances - neighbors.distances[:, :1]
        weights = np.exp(-_NEIGHBOR_DECAY * beyond / (beyond[:, -1:] + 1e-6))
        weights /= weights.sum(axis=1, keepdims=True)
        ranked = zip(weights.T, neighbors.indices.T, strict=True)
        return np.asarray(sum(weight[:, None] * self._labels[rows] for weight, rows in ranked))

    def predict(self, views: Views) -> Array:
        return self._shares(self._index.query(getattr(views, self._view), self._k))


class RareTermsMember(Member):
    """The label shares among the rows that share rare terms, by their squared cosine in those.

    A term of at most 100 rows links a row to few others, so the work is linear in the rows.
    """

    def fit_with_free_scores(self, views: Views, labels: Array, copies: Array | None) -> Array:
        rows = np.bincount(views.terms.indices, minlength=views.terms.shape[1])
        most = np.clip(_RARE_SHARE * len(labels), *_RARE_ROWS)
        self._rare = np.flatnonzero((rows > 1) & (rows <= most))
        points = self._points(views)
        self._by_term, self._labels = points.T.tocsr(), sparse.csr_array(labels, dtype=float)
        return self._shares(points, np.arange(len(labels)) if copies is None else copies)

    def _points(self, views: Views) -> Matrix:
        return unit_rows(views.terms[:, self._rare])

    def _shares(self, points: Matrix, copies: Array | None = None) -> Array:
        """``copies`` is for the training rows, which get no vote from their own number."""
        prior, blocks = self._labels.mean(axis=0), []
        for rows in row_blocks(points.shape[0], 1, cells=1000):
            weights = points[rows] @ self._by_term
            weights.data **= 2
            if copies is not None:
                own = np.repeat(np.r_[rows], np.diff(weights.indptr))
                weights.data[copies[weights.indices] == copies[own]] = 0
            votes = (weights @ self._labels).toarray() + _PRIOR_VOTE * prior
            blocks.append(votes / (weights.sum(axis=1)[:, None] + _PRIOR_VOTE))
        return np.vstack(blocks)

    def predict(self, views: Views) -> Array:
        return self._shares(self._points(views))


class TreesMember(Member):
    """Extremely randomised trees on bootstrap samples, validated out of bag."""

    _forest: PlainForest | None = None

    def _points(self, views: Views) -> Array:
        return dense(getattr(views, self._view).astype(np.float32))

    def fit_with_free_scores(self, views: Views, labels: Array, copies: Array | None) -> Array:
        from sklearn.tree import ExtraTreeRegressor

        points, (n_rows, n_labels) = self._points(views), labels.shape
        # A row and its copies are in or out of a tree's bag together, and one stands for them.
        set_of_row = np.arange(n_rows) if copies is None else joined_groups(copies)
        by_set, sizes = np.argsort(set_of_row, kind="stable"), np.bincount(set_of_row)
        n_sets = len(sizes)
        # A tree holds a number for each node and label, so large data gives smaller samples.
        n_drawn = min(n_sets, CHOLESKY_ROWS, _TREE_CELLS // n_labels)
        n_tried = min(max(int(_TRIED_SHARE * points.shape[1]), 1), _MOST_TRIED)

        def grow(number: int) -> tuple[Any, Array]:
            rng = np.random.default_rng([self._seed, number])
            sets, times = np.unique(rng.integers(n_sets, size=n_drawn), return_counts=True)
            rows = by_set[(sizes.cumsum() - sizes + number % sizes)[sets]]
            tree = ExtraTreeRegressor(
                max_features=n_tried, min_samples_leaf=2, random_state=rng.integers(2**31)
            )
            return tree.fit(points[rows], labels[rows], sample_weight=times), sets

        self._trees, totals, counts = [], np.zeros(labels.shape), np.zeros((n_rows, 1))
        for tree, sets in map_blocks(grow, range(_TREES)):
            unseen = np.flatnonzero(~np.isin(set_of_row, sets))
            totals[unseen] += tree.predict(points[unseen], check_input=False).reshape(-1, n_labels)
            counts[unseen] += 1
            self._trees.append(tree)
            report_progress("growing trees", len(self._trees) / _TREES)
        return totals / np.maximum(counts, 1)

    def compact(self) -> None:
        self._forest = PlainForest(self._trees)
        del self._trees

    def predict(self, views: Views) -> Array:
        points = self._points(views)
        if self._forest is not None:
            return self._forest.predict(points)
        total = sum(tree.predict(points, check_input=False) for tree in self._trees)
        return np.reshape(total, (len(points), -1)) / len(self._trees)


class LinearMember(Member):
    """A linear SVM a label, on all features. One fold chooses C."""

    def _solve(self, points: Matrix, n_terms: int, labels: Array) -> Array:
        from mlx._learn.solvers.linear_svm import fit_linear_svms

        return fit_linear_svms(points, n_terms, labels, self._C, self._seed)

    def validate(self, views: Views, labels: Array, folds: InnerFolds) -> Array:
        points, n_terms = sparse.csr_array(views.all, dtype=np.float32), views.terms.shape[1]
        # In time, the first fold has the fewest rows to learn from, and the last the most.
        in_time = folds.splitter.kind == "time"
        trial_part = folds.parts[-1 if in_time else 0]

        def fit_and_score(train: Array, test: Array) -> tuple[Array, Array]:
            weights = self._solve(points[train], n_terms, labels[train])
            return points[test] @ weights[:-1] + weights[-1], weights

        best = self._choose_C(lambda: fit_and_score(*trial_part), labels[trial_part[1]])

        def unless_tried(train: Array, test: Array) -> tuple[Array, Array]:
            return best if test is trial_part[1] else fit_and_score(train, test)

        by_fold, total = [], np.zeros_like(best[1])
        for test, (margins, weights) in out_of_sample(folds, unless_tried, on_threads=True):
            by_fold.append((test, margins))
            total += weights
            report_progress("fitting linear SVMs", len(by_fold) / len(folds.parts))
        # The folds' mean is as good as one more fit, and is on the scale that was calibrated.
        # Folds in time never learn from the last period, so they do need that fit.
        self._weights, self._is_final = total / len(by_fold), not in_time
        return in_row_order(by_fold)

    def _choose_C(
        self, fit_and_score: Callable[[], tuple[Array, Array]], labels: Array
    ) -> tuple[Array, Array]:
        """Go down or else up from ``_FIRST_C`` while that pays. Returns the best fit."""

        def loss(margins: Array) -> float:
            return float(np.square(margins.clip(-1, 1) + 1 - 2 * labels).sum())

        self._C = C = _FIRST_C
        best = fit_and_score()
        for factor in (1 / 3, 3):
            while _C_RANGE[0] < C * factor < _C_RANGE[1]:
                self._C = C * factor
                trial = fit_and_score()
                if loss(trial[0]) >= _WORTHWHILE_LOSS * loss(best[0]):
                    break
                C, best = self._C, trial
            if C != _FIRST_C:
                break
        self._C = C
        return best

    def fit(self, views: Views, labels: Array) -> None:
        self._weights = self._solve(views.all, views.terms.shape[1], labels)

    def compact(self) -> None:
        # Adding zero turns -0 into 0, so that they pack alike.
        self._weights = np.round(self._weights / _WEIGHT_STEP) * _WEIGHT_STEP + 0

    def predict(self, views: Views) -> Array:
        points = views.all
        if is_sparse(points):
            # A few texts use few of the terms, and only those weights need double precision.
            used = np.flatnonzero(np.bincount(points.indices, minlength=points.shape[1]))
            return points[:, used] @ self._weights[used].astype(float) + self._weights[-1]
        return points @ self._weights[:-1].astype(float) + self._weights[-1]


class SymbolicMember(Member):
    """SVM-S on the table as it was given, one SVM a class."""

    def __init__(self, seed: int, bandwidth: str, C: float, gamma_factor: float) -> None:
        super().__init__(seed)
        self._svm = SVMS(bandwidth, C=C, gamma_factor=gamma_factor)

    def fit(self, views: Views, labels: Array) -> None:
        rows = np.sort(np.random.default_rng(self._seed).permutation(len(labels))[:_SVM_ROWS])
        self._svm.set_params(nominal=views.table.nominal).fit(
            views.table.values[rows], labels[rows]
        )

    def predict(self, views: Views) -> Array:
        return self._svm.predict_and_score(views.table.values)[1]


def _trees_for(views: Views, n_labels: int, seed: int) -> dict[str, Member]:
    if n_labels > _TREE_LABELS:
        return {}
    n_terms = views.terms.shape[1]
    is_table = n_terms <= _FREE_TEXT_TERMS and not views.embedding.shape[1]
    if is_table and len(views) * n_terms <= _DENSE_CELLS:
        return {"trees": TreesMember(seed, "all")}
    return {"trees": TreesMember(seed, "numbers")} if views.numbers.shape[1] else {}


def members_without_rows(views: Views, labels: Array, seed: int) -> dict[str, Member]:
    """The members that suit these rows and predict without them, by name."""
    members: dict[str, Member] = {"linear SVM": ScaledMember(LinearMember(seed))}
    # No centre is made of terms: that of three texts would list their words.
    if len(distinct_rows(_grouped_view(views))) >= _ROWS_FOR_CENTRES:
        if views.embedding.shape[1]:
            members["ridge on centres"] = CentresMember(seed, "embedding")
        elif not views.terms.shape[1]:
            members["ridge on centres"] = CentresMember(seed, "numbers")
            if not views.table.nominal.all():
                members["ridge on centres of ranks"] = CentresMember(seed, "ranks")
    return members | _trees_for(views, labels.shape[1], seed)


def members_for(views: Views, labels: Array, multilabel: bool, seed: int) -> dict[str, Member]:
    """The members that suit these rows and that their size allows, by name."""
    n_rows, n_labels = labels.shape
    n_terms, n_numbers = views.terms.shape[1], views.numbers.shape[1]
    has_embedding, is_free_text = views.embedding.shape[1] > 0, n_terms > _FREE_TEXT_TERMS
    members: dict[str, Member] = {"linear SVM": ScaledMember(LinearMember(seed))}
    # On much text a kernel costs more than all else, and adds nothing to the linear SVM.
    if n_rows <= _FEW_ROWS or not is_free_text:
        members["ridge"] = RidgeMember(seed, "all")
    if n_rows <= _FEW_ROWS:
        members["weighted ridge"] = WeightedRidgeMember(seed)
    if not n_terms and not has_embedding and not views.table.nominal.all():
        members["ridge on ranks"] = RidgeMember(seed, "ranks")
    if has_embedding and (n_terms or n_numbers):
        members["ridge on the embedding"] = RidgeMember(seed, "embedding")
    if n_rows <= CHOLESKY_ROWS and (has_embedding or not is_free_text):
        members["neighbours"] = NeighborsMember(seed, "embedding" if has_embedding else "all")
    if is_free_text:
        members["rare terms"] = RareTermsMember(seed)
    members |= _trees_for(views, n_labels, seed)
    is_table = not is_free_text and not has_embedding
    if is_table and not multilabel and views.table.nominal.any() and n_labels <= _SVM_CLASSES:
        for bandwidth, C, factor in _SVM_SETTINGS:
            svm = SymbolicMember(seed, bandwidth, C, factor)
            members[f"SVM-S ({bandwidth}, C={C})"] = ScaledMember(svm)
    return members
