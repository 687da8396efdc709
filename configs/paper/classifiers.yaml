# Every classifier on eight standard splits, under its own rule and with a tuned cut.
# The wrappers have their default base, logistic regression. `auto` sets its own parameters, so
# its three plainest rivals also run with a grid.
datasets: [birds, emotions, enron, flags, genbase, medical, scene, yeast]
validation: split
threshold: [own, tuned]
classifiers:
  - {method: auto, threshold: own}
  - ml-knn
  - eml-knn
  - br-knn
  - iblr
  - rank-svm
  - svm
  - naive-bayes
  - logistic  # the same as `br`
  - random-forest
  - boosting
  - chain
  - ecc
  - powerset
  - rakel
  - homer
  - clr
  - stacking
  - method: svm
    name: svm-grid
    threshold: tuned
    tune: {C: [1, 10, 300], gamma_factor: [0.25, 1, 3]}
  - method: logistic
    name: logistic-grid
    threshold: tuned
    tune: {C: [0.1, 1, 10, 100]}
  - method: random-forest
    name: random-forest-grid
    threshold: tuned
    tune: {max_features: [sqrt, 0.3], min_samples_leaf: [1, 2, 4]}
control: auto
published: published-standard-splits.csv
