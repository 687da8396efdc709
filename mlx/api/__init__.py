"""One function for each command. ``mlx`` itself offers them, as in ``mlx.fit``."""
