"""Tables, figures and a page from a result folder. Nothing here fits a model."""
