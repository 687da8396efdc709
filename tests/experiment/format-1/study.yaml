version: 1
datasets: [{path: tiny.csv, labels: last:2}]
validation: {folds: 2}
editors: [none, {method: knn, k: 3, protect: false}]
classifiers: [{method: ml-knn, tune: {k: [2, 3]}}]
