"""Editors: they remove, relabel or resample the rows of a training set."""

import lazy_loader

# The names of __init__.pyi are imported on first use, so a study pays only for its own methods.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
