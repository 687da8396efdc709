"""How much memory a job may plan to use."""

from pathlib import Path

from mlx._runtime.setting import Setting

# The rest is for Python, the libraries and whatever else the machine runs.
_USABLE_SHARE = 0.75
# Where versions 2 and 1 of cgroups keep a container's limit.
_CGROUP_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")
# How many jobs run on this machine at once.
_workers = Setting(1)
sharing_memory, worker_count = _workers.set_to, _workers.get
# On a cluster, the bytes that a job's worker has for it.
_limit = Setting[int | None](None)
limiting_memory, cluster_limit = _limit.set_to, _limit.get


def total_memory() -> int:
    """The bytes of memory of this machine, or of the container if that is less."""
    import psutil

    sizes = [psutil.virtual_memory().total]
    for name in _CGROUP_LIMITS:
        try:
            sizes.append(int(Path("/sys/fs/cgroup", name).read_text()))
        except (OSError, ValueError):
            continue
    return min(sizes)


def memory_budget() -> int:
    """The bytes that one worker may plan to use."""
    share = total_memory() // worker_count()
    return int(_USABLE_SHARE * min(share, cluster_limit() or share))
