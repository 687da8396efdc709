"""Categories as vectors: the kernel-based data transformation model (KDTM)."""

from mlx.symbolic.kdtm import KDTM

__all__ = ["KDTM"]
