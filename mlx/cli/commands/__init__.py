"""One module for each command of ``mlx``."""
