"""The one exact nearest-neighbour search."""
