"""Reading and writing ARFF and KEEL."""
