"""The one table of editors and classifiers. Configs and saved models know them by these names."""

from importlib import import_module
from typing import Any

from mlx.errors import MlxError, listing, suggestion

METHODS = {
    "editor": {
        "knn": ("editing.knn.KNNEditor", "Kanj et al.: drop what neighbours predict worst"),
        "likelihood": (
            "editing.likelihood.editor.LikelihoodEditor",
            "Estimate the noise, and drop or relabel the rows likely to be wrong",
        ),
        "impute": ("editing.partial.impute.ImputeEditor", "Fill the unknown label cells"),
        "disambiguate": (
            "editing.partial.disambiguate.DisambiguateEditor",
            "Drop false candidate labels, or add the positives that were not marked",
        ),
        "sample": (
            "editing.resampling.sample.SampleEditor",
            "Keep random rows: for learning curves, and as a control",
        ),
        "review": (
            "editing.review.editor.ReviewEditor",
            "Correct a `share` of the rows by their true labels, and learn to correct the rest",
        ),
        "consensus": (
            "editing.consensus.editor.ConsensusEditor",
            "Weigh several annotators' answers, and the features, into one set of labels",
        ),
        "mlenn": ("editing.mlenn.MLeNN", "Charte et al.: drop rows unlike their neighbours"),
        "mltl": ("editing.mltl.MLTL", "Tomek links: drop rows unlike their nearest neighbour"),
        "mlros": ("editing.resampling.random_rows.MLROS", "Copy random rows of rare labels"),
        "mlrus": ("editing.resampling.random_rows.MLRUS", "Drop random rows of common labels"),
        "mlsmote": ("editing.resampling.mlsmote.MLSMOTE", "Make up rows for rare labels"),
        "sklearn": ("editing.adapter.ScikitEditor", "Your own editor, named by `class`"),
    },
    "classifier": {
        "auto": (
            "classifiers.auto.AutoClassifier",
            "Ours: weighs and calibrates several models, and needs no tuning",
        ),
        "label-tree": (
            "classifiers.label_tree.classifier.LabelTree",
            "Trees of linear SVMs, for thousands of labels",
        ),
        "ml-knn": ("classifiers.ml_knn.MLkNN", "ML-kNN of Zhang and Zhou"),
        "eml-knn": ("classifiers.evidential_knn.EvidentialKNN", "The evidential kNN rule"),
        "rank-svm": ("classifiers.rank_svm.RankSVM", "Rank-SVM of Elisseeff and Weston"),
        "svm-s": ("classifiers.svm_s.SVMS", "Yan et al.: an SVM on the KDTM embedding"),
        "svm": ("classifiers.svm_s.OneHotSVM", "An SVM on one-hot features"),
        "naive-bayes": ("classifiers.naive_bayes.NaiveBayes", "Categorical and Gaussian"),
        "random-forest": ("classifiers.baselines.RandomForest", "A forest on one-hot features"),
        "logistic": ("classifiers.baselines.Logistic", "Logistic regression on one-hot features"),
        "boosting": ("classifiers.boosting.Boosting", "Gradient-boosted trees, one model a label"),
        "br-knn": ("classifiers.br_knn.BRkNN", "A label's share among the neighbours"),
        "iblr": (
            "classifiers.transformations.iblr.IBLR",
            "A `base` on the neighbours' label shares",
        ),
        "br": (
            "classifiers.transformations.binary_relevance.BinaryRelevance",
            "Binary relevance: one `base` a label",
        ),
        "chain": (
            "classifiers.transformations.chain.ClassifierChain",
            "Each label's `base` also gets the earlier labels",
        ),
        "ecc": (
            "classifiers.transformations.chain.EnsembleOfChains",
            "An ensemble of chains in random orders",
        ),
        "powerset": (
            "classifiers.transformations.powerset.LabelPowerset",
            "Each label set is a class; pruned sets with `min_count`",
        ),
        "rakel": (
            "classifiers.transformations.rakel.RAkEL",
            "Powersets of small random subsets of the labels",
        ),
        "homer": ("classifiers.transformations.homer.HOMER", "A balanced tree of label clusters"),
        "clr": (
            "classifiers.transformations.label_ranking.CalibratedLabelRanking",
            "Calibrated label ranking: one `base` for each pair of labels",
        ),
        "stacking": (
            "classifiers.transformations.stacking.Stacking",
            "A second `br` on the features and the first one's scores",
        ),
        "select": (
            "classifiers.selection.classifier.FeatureSelection",
            "A `base` on the `keep` best features, `by` a ranking or a class",
        ),
        "sklearn": (
            "classifiers.adapter.ScikitClassifier",
            "Any scikit-learn classifier, named by `class`, with its `params`",
        ),
    },
}


def estimator_class(role: str, method: str) -> Any:
    """The class of an "editor" or a "classifier", imported only now."""
    if method not in METHODS[role]:
        known = list(METHODS[role])
        hint = suggestion(method, known) or f" The {role}s are {listing(known, 40)}."
        raise MlxError(f"there is no {role} {method!r}.{hint}")
    module, _, name = METHODS[role][method][0].rpartition(".")
    return getattr(import_module(f"mlx.{module}"), name)
