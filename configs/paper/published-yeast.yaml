# Tables 1 and 2 of Zhang and Zhou (2007). They do not state Rank-SVM's C, nor their folds.
datasets: [yeast]
validation: {folds: 10}
scale: none
classifiers:
  - {method: ml-knn, k: [8, 9, 10, 11, 12], ties: index}
  - {method: rank-svm, kernel: poly, degree: 8, C: 1}
published: published.csv
