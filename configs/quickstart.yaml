# What editing gains when labels are wrong. The data is synthetic and built in, so this runs offline.
# It is a case in which checking helps. results/README.md has real data, where it does not always.
datasets:
  - {path: synthetic-gardens-clean, name: gardens}
# In three of ten training rows a label is mistaken for a similar one. Test rows keep theirs.
noise: {kind: confuse, rate: 0.3}
editors:
  - none
  # Kanj et al.: drop the rows that their neighbours contradict.
  - {method: knn, name: drop suspects}
  # A person checks a tenth of the rows, and corrects those.
  - {method: review, name: check 10%, share: 0.1, learn: false}
  # mlx also learns from those rows how to correct the others. Its fair rival is checking alone.
  - {method: review, name: check and learn, share: 0.1, rival: check 10%}
  # The most that editing could give.
  - {method: review, name: clean labels, share: 1, learn: false, ceiling: true}
classifiers:
  # The evidential kNN rule of Kanj et al.
  - {method: eml-knn, name: evidential kNN}
  # SVM-S of Yan et al., with our bandwidth: theirs would mute the gardens' evenly spread `site`.
  - {method: svm-s, name: SVM-S, bandwidth: learned}
# Without a tuned cut, editing would get the credit for merely predicting more labels.
threshold: tuned
tables: [accuracy, macro_f1, hamming_loss]
