version: 1
datasets: [{path: tiny.csv, labels: last:2}]
validation: {folds: 2}
editors: [none, {method: sample, share: 0.8}]
classifiers: [{method: br-knn, k: 3}]
published: [{path: table.tsv, metric: accuracy, source: Made up}]
