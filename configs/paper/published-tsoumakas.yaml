# Tables 4 and 6 of Tsoumakas, Katakis and Vlahavas (2011). Their base is C4.5, which prunes, and
# ours scikit-learn's tree, which does not. So only MLkNN is the same method. We lack BPMLL and RAkELd.
datasets: [scene, yeast, medical, enron]
validation: {holdout: 0.34, repeats: 10, stratify: false}
conventions: sklearn  # MULAN then gave 0 to a label that was neither true nor predicted
classifiers:
  - {method: ml-knn, name: MLkNN}
  - method: br
    name: BR
    base: &tree
      method: sklearn
      class: sklearn.tree.DecisionTreeClassifier
      params: {criterion: entropy, min_samples_leaf: 2}
  - {method: powerset, name: LP, base: *tree}
  - {method: clr, name: CLR, base: *tree}
  - {method: rakel, name: RAkELo, base: *tree}
published:
  - &table
    path: tsoumakas-2011-micro-f1.tsv
    metric: micro_f1
    source: Tsoumakas et al. 2011
    protocol: 10 holdouts of 34%; base C4.5
  - {<<: *table, path: tsoumakas-2011-macro-f1.tsv, metric: macro_f1}
