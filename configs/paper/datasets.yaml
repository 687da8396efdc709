# The dataset table of every multi-label benchmark. A study needs a classifier, so this one has
# two folds of ML-kNN.
datasets:
  - birds
  - bibtex
  - cal500
  - corel5k
  - delicious
  - emotions
  - enron
  - flags
  - foodtruck
  - genbase
  - medical
  - scene
  - tmc2007-500
  - yeast
  - yahoo-arts
  - yahoo-business
  - yahoo-computers
  - yahoo-education
  - yahoo-entertainment
  - yahoo-health
  - yahoo-recreation
  - yahoo-reference
  - yahoo-science
  - yahoo-social
  - yahoo-society
validation: {folds: 2}
classifiers: [ml-knn]
