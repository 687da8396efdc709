# Tables 10 to 14 of Zhang and Zhou (2007), who do not state Rank-SVM's C.
datasets:
  - yahoo-arts
  - yahoo-business
  - yahoo-computers
  - yahoo-education
  - yahoo-entertainment
  - yahoo-health
  - yahoo-recreation
  - yahoo-reference
  - yahoo-science
  - yahoo-social
  - yahoo-society
validation: split
scale: none
classifiers:
  - {method: ml-knn, k: 10, ties: index}
  - {method: rank-svm, kernel: poly, degree: 8, C: 1}
  - {method: rank-svm, name: rank-svm-rbf}
published: published.csv
