# Tables 3 and 4 of Read, Pfahringer, Holmes and Frank (2009). Their base is Weka's SMO, and ours
# the same linear SVM under another solver. They match an ensemble's cut to the label cardinality
# on the test rows, and we on training rows. We lack their SM, EBM and EPS.
datasets: [scene, yeast, medical, enron]
validation: {folds: 2, repeats: 5, stratify: false}
conventions: sklearn  # a label that is neither true nor predicted scores 0
classifiers:
  - {method: br, name: BM, base: &linear {method: svm, kernel: linear, C: 1}}
  - {method: chain, name: CC, base: *linear}
  - {method: stacking, name: MS, base: *linear}
  - {method: ecc, name: ECC, base: *linear, threshold: cardinality}
  - {method: rakel, name: RAKEL, base: *linear, subset_size: 0.5, n_models: 10, threshold: cardinality}
published:
  - &table
    path: read-2009-accuracy.tsv
    metric: accuracy
    source: Read et al. 2009
    protocol: 5 times 2 folds; Weka's SMO
    tolerance: 0.02  # the paper gives no deviations
  - {<<: *table, path: read-2009-macro-f1.tsv, metric: macro_f1}
