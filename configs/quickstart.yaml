# Both papers' stages, with and without wrong labels. The data is built in, so this runs offline.
datasets:
  # Multi-label, with mixed features.
  - {path: synthetic-gardens-clean, name: gardens}
  # Single-label and symbolic.
  - {path: synthetic-tic-tac-toe, name: tic-tac-toe}
validation: {folds: 5}
# Three in ten training rows get the labels of another row. Test rows keep theirs.
noise: [none, {kind: swap, rate: 0.3}]
# No editing, the kNN editor of Kanj et al., and ours.
editors: [none, knn, likelihood]
# Without a tuned cut, editing would get the credit for merely predicting more labels.
threshold: tuned
classifiers:
  - eml-knn  # the evidential kNN rule of Kanj et al.
  # SVM-S of Yan et al., with our bandwidth: theirs would mute the gardens' evenly spread `site`.
  - {method: svm-s, name: svm-s-learned, bandwidth: learned}
  - svm  # its simplest rival: the same SVM on one-hot features
