# A new classifier's sensitivity and learning curves: see docs/guides/sensitivity.md.
datasets: [emotions, birds, yeast]
validation: {folds: 3}
editors: [none, {method: sample, share: [0.1, 0.25, 0.5, 1]}]
threshold: own  # average precision needs no cut, so none is tuned
classifiers:
  - {class: ./sparse_linear.py:SparseLinear, name: Ours}
  - ml-knn
  - logistic
  - class: ./sparse_linear.py:SparseLinear
    name: Ours
    alpha: [0.0001, 0.001, 0.01, 0.1]
    beta: [0.001, 0.01, 0.1, 1]
control: Ours
tuning: {metric: average_precision}
