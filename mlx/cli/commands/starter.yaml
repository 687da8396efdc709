# A study: every dataset x noise x editor x classifier, under cross-validation.
# Only `datasets` and `classifiers` are required. Paths are relative to this file.
version: 1
seed: 0

datasets:
  - synthetic-gardens  # built in; `mlx datasets` lists the benchmarks
  # - mine.arff                                      # labels from mine.xml or -C
  # - {path: songs.csv, labels: last:6, drop: [id]}  # six 0/1 label columns
  # - {path: tickets.csv, tags: topics, text: [body], drop: [id]}
  # - {path: cars.csv, target: verdict, nominal: all}

validation: {folds: 5}  # or `split`, {group: customer}, {time: created}

# Wrong labels put into the training rows, to see how methods cope.
# noise: [none, {kind: swap, rate: [0.1, 0.3]}]

editors:  # they drop training rows that look mislabelled
  - none
  - {method: knn, remove: 0.1}  # a list, such as [0.1, 0.2], is a sweep
  - likelihood

threshold: tuned  # the cut from scores to labels is chosen inside each training part

classifiers:  # `mlx methods` lists them, with their parameters
  - ml-knn
  - eml-knn
  - {method: svm, tune: {C: [1, 10]}}  # chosen inside each training part
