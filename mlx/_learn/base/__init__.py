"""What every estimator builds on: parameters, arrays, rows, targets, folds and scores."""
