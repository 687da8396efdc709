"""Ten folds of scikit-multilearn-ng's ML-kNN: python peer_ml_knn.py FILE.arff LABELS [sparse]

It prints the seconds spent in fit and predict. Like mlx, it gives predictions and scores; unlike
mlx, it computes two metrics and writes nothing.
"""

import sys
import time

from sklearn.metrics import hamming_loss, label_ranking_loss
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler
from skmultilearn.adapt import MLkNN
from skmultilearn.dataset import load_from_arff

path, n_labels, *sparse = sys.argv[1:]
X, Y = (part.toarray() for part in load_from_arff(path, int(n_labels), load_sparse=bool(sparse)))
spent = 0.0
for train, test in KFold(10, shuffle=True, random_state=0).split(X):
    start = time.perf_counter()
    scaler = MinMaxScaler().fit(X[train])
    model = MLkNN(k=10).fit(scaler.transform(X[train]), Y[train])
    rows = scaler.transform(X[test])
    predicted, scores = model.predict(rows).toarray(), model.predict_proba(rows).toarray()
    spent += time.perf_counter() - start
    hamming_loss(Y[test], predicted), label_ranking_loss(Y[test], scores)
print(spent)
