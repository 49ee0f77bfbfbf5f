"""What the operating system says of this machine's memory, disks and processes."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

# A container sees its own limit here, in version 2 or 1 of Linux's control groups. Without one it reads "max".
MEMORY_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
NETWORK_KINDS = {
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "smbfs",
    "afpfs",
    "afs",
    "webdav",
    "lustre",
    "gpfs",
    "beegfs",
    "ceph",
    "fuse.sshfs",
    "fuse.glusterfs",
    "fuse.ceph",
}


@cache
def memory_bytes() -> int:
    """The machine's memory, or the container's limit if that is less."""
    sizes = [int(psutil.virtual_memory().total)]
    for limit in MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(limit.read_text()))
    return min(sizes)


def network_file_system(path: Path) -> str | None:
    """The kind of network file system that an absolute, resolved path lies on, if it does."""
    # On Windows, resolving a mapped drive gives the share's own name.
    if path.drive.startswith("\\\\"):
        return "a Windows share"
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    # Of two mounts in one place, the later hides the earlier.
    inner = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return str(inner.fstype) if inner and inner.fstype in NETWORK_KINDS else None


def is_alive(process: psutil.Process) -> bool:
    """A process that has ended, but that its parent has not yet waited for, is not alive."""
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False
