"""A container's quotas, read from a copy of the files that Linux shows."""

import numpy as np
import pytest

import opwright as ow
from opwright.runtime.compute import threads
from opwright.runtime.values import memory, quotas

GIB = 2**30
VERSION_2 = {
    "self": "0::/pod/app\n",
    "cpu.max": "max 100000\n",
    "pod/cpu.max": "250000 100000\n",
    "pod/app/cpu.max": "max 100000\n",
    "pod/memory.max": "max\n",
    "pod/app/memory.max": f"{GIB}\n",
}
# Docker mounts the container's own group at the root, though it names the host's path.
VERSION_1 = {
    "self": "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n",
    "cpu/cpu.cfs_quota_us": "250000\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "memory/memory.limit_in_bytes": f"{GIB}\n",
}


@pytest.fixture
def mount(tmp_path, monkeypatch):
    def forget():
        quotas.cpu_quota.cache_clear()
        memory.memory_limit.cache_clear()

    def mount(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        forget()

    monkeypatch.setattr(quotas, "MEMBERSHIPS", str(tmp_path / "self"))
    monkeypatch.setattr(quotas, "HIERARCHY", str(tmp_path))
    monkeypatch.setattr(threads, "_affinity", lambda _: range(64))
    monkeypatch.delenv("OPWRIGHT_NUM_THREADS", raising=False)
    yield mount
    forget()


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2], ids=["v1", "v2"])
def test_threads_and_memory_stay_within_the_quota(mount, scope, files):
    mount(files)
    assert threads.thread_count() == 3
    with pytest.raises(ow.ResourceExhaustedError, match="may use 1 GiB"):
        ow.generated.Fill.create(scope, [GIB // 2 + 1], np.float32(0))


@pytest.mark.parametrize(
    "files", [{}, VERSION_1 | {"cpu/cpu.cfs_quota_us": "-1\n"}], ids=["none", "-1"]
)
def test_without_a_quota_all_cores_count(mount, files):
    mount(files)
    assert threads.thread_count() == 64
