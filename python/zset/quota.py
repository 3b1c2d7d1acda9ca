"""The CPU quota of a container, as Linux's control groups (cgroups) state it.

A container that is limited to two CPUs still sees every core of its host. More threads than the
quota would only be throttled, so the core reads the quota once, at import, for `workers=`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# By type of file system, the files that hold a quota and then its period, both in microseconds.
_QUOTA_FILES = {"cgroup2": ["cpu.max"], "cgroup": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


def cpu_quota(process: Path = Path("/proc/self")) -> int | None:
    """Return the CPUs' worth of time that a process may use, rounded up; None for no limit.

    A parent group's quota also binds its children, so the least one counts.
    """
    quotas = []
    for folder, names in _cpu_groups(process):
        numbers = re.fullmatch(r"(\d+)\s+([1-9]\d*)\s*", " ".join(_read(folder / n) for n in names))
        if numbers:  # A group with no limit has "max" or -1, or no such file.
            quotas.append(max(1, -(-int(numbers[1]) // int(numbers[2]))))
    return min(quotas, default=None)


def _cpu_groups(process: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield the folder of the process's group and of each visible parent, with its quota files."""
    groups = {}
    for controllers, path in re.findall(r"^\d+:([^:\n]*):(.*)", _read(process / "cgroup"), re.M):
        if not controllers or "cpu" in controllers.split(","):  # Version 2 lists no controllers.
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    mounts = r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S* (\S+)"
    for root, mount, kind, options in re.findall(mounts, _read(process / "mountinfo"), re.M):
        if kind not in groups or (kind == "cgroup" and "cpu" not in options.split(",")):
            continue
        if groups[kind].is_relative_to(_unescaped(root)):  # A container may mount only its part.
            below = groups[kind].relative_to(_unescaped(root))
            for group in (below, *below.parents):
                yield Path(_unescaped(mount), group), _QUOTA_FILES[kind]


def _unescaped(path: str) -> str:
    """mountinfo writes a space or a backslash in a path as a backslash and three octal digits."""
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), path)


def _read(path: Path) -> str:
    """Return a file's text, or nothing if it is absent, as on macOS, or may not be read."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
