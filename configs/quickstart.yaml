# Both stages on both kinds of data. The data is synthetic and built in, so this runs offline.
datasets:
  - synthetic-gardens      # multi-label, mixed features, some wrong labels
  - synthetic-tic-tac-toe  # single-label, symbolic, no wrong labels
validation: {folds: 5}
editors: [none, knn, likelihood]
classifiers: [ml-knn, eml-knn, svm-s]
