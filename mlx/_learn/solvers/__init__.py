"""The optimisers that several methods share: a linear SVM and logistic regression."""
