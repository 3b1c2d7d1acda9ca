"""The CPU quota of a container, read from imitations of /proc and /sys/fs/cgroup."""

import os
import subprocess
import sys

import pytest

from zset.quota import cpu_quota

V2 = "30 25 0:26 {root} {at} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = "37 36 0:33 {root} {at}/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
CPUSET = "38 36 0:35 {root} {at}/cpuset rw - cgroup cgroup rw,cpuset\n"
DISK = "22 1 8:1 / / rw,relatime - ext4 /dev/sda1 rw\n"


@pytest.fixture
def quota(tmp_path):
    def read(groups, mounts, files, root="/"):
        mount = tmp_path / "control groups"
        for name, text in files.items():
            (mount / name).parent.mkdir(parents=True, exist_ok=True)
            (mount / name).write_text(text + "\n")
        (tmp_path / "cgroup").write_text(groups + "\n")
        at = str(mount).replace(" ", r"\040")
        (tmp_path / "mountinfo").write_text(DISK + mounts.format(root=root, at=at))
        return cpu_quota(tmp_path)

    return read


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": str(quota), f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("text", "cpus"),
    [
        ("200000 100000", 2),
        ("150000 100000", 2),
        ("1000 100000", 1),
        ("200000 50000", 4),
        ("max 100000", None),
        ("100000 0", None),
        ("", None),
    ],
)
def test_version_2(text, cpus, quota):
    assert quota("0::/", V2, {"cpu.max": text}) == cpus


@pytest.mark.parametrize(("microseconds", "cpus"), [(250_000, 3), (50_000, 1), (-1, None)])
@pytest.mark.parametrize("root", ["/", "/docker/a1"])
def test_version_1(microseconds, cpus, root, quota):
    folder = "cpu,cpuacct/docker/a1" if root == "/" else "cpu,cpuacct"
    groups = "4:cpu,cpuacct:/docker/a1\n3:cpuset:/\n0::/"
    files = version_1(folder, microseconds) | version_1("cpuset", 100_000)
    assert quota(groups, CPUSET + V1 + V2, files, root) == cpus


@pytest.mark.parametrize(("pod", "own", "cpus"), [(3, "max", 3), (3, 800_000, 3), (8, 200_000, 2)])
def test_the_least_quota_of_a_group_and_its_parents_counts(pod, own, cpus, quota):
    files = {
        "pod/cpu.max": f"{pod}00000 100000",
        "pod/cri:app/cpu.max": f"{own} 100000",
        "pod/other/cpu.max": "100000 100000",
    }
    assert quota("0::/pod/cri:app", V2, files) == cpus


def test_a_mount_of_another_group_does_not_count(quota):
    assert quota("0::/mine", V2, {"cpu.max": "100000 100000"}, root="/theirs") is None


def test_there_is_no_quota_without_control_groups(tmp_path):
    assert cpu_quota(tmp_path) is None


def test_the_quota_limits_only_the_default_number_of_workers():
    program = """
import os, sys, types
sys.modules["zset.quota"] = types.SimpleNamespace(cpu_quota=iter([1]).__next__)  # One reading.
from zset._core import worker_limit
print(*(worker_limit(workers, 1000) for workers in (None, -1, 3)))
os.environ["OMP_NUM_THREADS"] = "5"
print(worker_limit(None, 1000))
"""
    environment = {name: text for name, text in os.environ.items() if name != "OMP_NUM_THREADS"}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output.split() == ["1", "1", "3", "5"]
