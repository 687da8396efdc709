# Figures 4 to 6 of Elisseeff and Weston (2001), who do not state C.
datasets: [yeast]
validation: split
scale: none
classifiers:
  - {method: rank-svm, kernel: poly, degree: [2, 3, 4, 5, 6, 7, 8, 9], C: 1}
  - {method: svm, kernel: poly, degree: [2, 3, 4, 5, 6, 7, 8, 9], C: 1}
published: published.csv
