# A partial-label paper: see docs/guides/partial-labels.md.
datasets: [emotions, flags, birds, scene, yeast, genbase, medical]
validation: {folds: 5}
# Each training row gets false labels beside its true ones. Test rows keep the truth.
noise: [none, {kind: candidates, extra: [1, 2, 3]}]
editors: [none, disambiguate]
classifiers: [ml-knn, logistic]
control: disambiguate + logistic
tuning: {metric: micro_f1}
# Better label sets need not mean a better ranking of the labels, so draw both.
metrics: [average_precision]
