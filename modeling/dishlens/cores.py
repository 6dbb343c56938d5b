"""How many cores this process can keep busy. In a container, libraries count the host's, and their threads starve."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    return core_quota() or _allowed_cores()


def core_quota() -> int | None:
    """The control group's CPU quota in cores, rounded up, if that is fewer than the cores that can be seen."""
    quota = min(_quotas(), default=None)
    return quota if quota and quota < _allowed_cores() else None


def _allowed_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _quotas() -> Iterator[int]:
    """Those of this process's group and its ancestors in cgroup v2, and the container's in v1."""
    group = Path()
    with suppress(OSError):
        group = Path(("\n" + MEMBERSHIP.read_text()).partition("\n0::/")[2].partition("\n")[0])
    settings = [[folder / "cpu.max"] for folder in (group, *group.parents)]
    for files in (*settings, [Path("cpu/cpu.cfs_quota_us"), Path("cpu/cpu.cfs_period_us")]):
        with suppress(OSError, ValueError):  # "No limit" is `max` in v2, and -1 in v1.
            quota, period = map(int, " ".join((CGROUPS / file).read_text() for file in files).split())
            if quota > 0:
                yield math.ceil(quota / period)
