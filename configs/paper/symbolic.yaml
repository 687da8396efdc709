# Yan et al.'s kind of experiment. Each method chooses among nine settings by three inner folds.
# `svm` is the one-hot SVM, and equals `svm-s` with `bandwidth: none`.
datasets:
  - audiology
  - balance-scale
  - breast-cancer
  - car
  - dermatology
  - hayes-roth
  - kr-vs-kp
  - lymph
  - {path: nursery, validation: {folds: 3}}  # 12,960 rows: five folds would take too long
  - primary-tumor
  - promoters
  - soybean
  - splice
  - tic-tac-toe
  - vote
  - {path: monks-1, validation: split}
  - {path: monks-2, validation: split}
  - {path: monks-3, validation: split}
validation: {folds: 5}
classifiers:
  - method: svm-s
    bandwidth: [mse, classwise, learned]
    tune: &svm {C: [1, 10, 300], gamma_factor: [0.25, 1, 3]}
  - {method: svm, tune: *svm}
  - {method: naive-bayes, tune: {smoothing: [0.01, 0.03, 0.1, 0.2, 0.5, 1, 2, 5, 10]}}
  - {method: random-forest, tune: {max_features: [sqrt, 0.3, 0.6], min_samples_leaf: [1, 2, 4]}}
