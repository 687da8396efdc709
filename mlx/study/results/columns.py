"""The columns of a result folder's tables, other than the metrics."""

COMBINATION = ("dataset", "noise", "noise_rate", "editor", "classifier")
EDITING = ("removed", "relabelled", "estimated_noise", "detection_auc", "detection_ap")
SECONDS = ("edit_seconds", "tune_seconds", "fit_seconds", "score_seconds", "shared_seconds")
SHARED_PARTS = ("shared_fit_seconds", "shared_score_seconds")  # They add up to shared_seconds.
PREDICTIONS = ("predicted_lcard", "empty")
TRAINING = ("corrupted", "added", "errors_found", "learned")
LABEL_SCORES = ("precision", "recall", "f1", "support", "roc_auc", "pr_auc")
# The names that a user's metric cannot have.
RESERVED = (
    *(*COMBINATION, *EDITING, *SECONDS, *SHARED_PARTS, *PREDICTIONS, *TRAINING),
    *("repeat", "fold", "folds", "failed", "n_train", "n_test", "error", "lcard", "lden", "dl"),
)
