# Both stages on both kinds of data. The data is synthetic and built in, so this runs offline.
datasets:
  - synthetic-gardens      # multi-label, mixed features, some wrong labels
  - synthetic-tic-tac-toe  # single-label, symbolic, no wrong labels
validation: {folds: 5}
editors: [none, knn, likelihood]
# svm-s warns that the gardens' evenly spread `site` carries little weight in its embedding.
# docs/kernel-methods.md explains that trait of the method.
classifiers: [ml-knn, eml-knn, svm-s]
