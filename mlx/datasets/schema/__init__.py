"""Reading further rows by the types and in the form that the training data had."""
