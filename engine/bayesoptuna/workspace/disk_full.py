"""Disk ballast: a few megabytes that are freed when the disk fills, so searches can still record trials and pause."""

import errno
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

BALLAST_BYTES = 4_000_000
ROOM_TO_CARRY_ON = 5 * BALLAST_BYTES
FULL_DISK = (
    "The disk that holds the workspace is full, so the search is paused. No trial is lost. "
    "Free some space, and it carries on by itself."
)


def is_full_disk(error: BaseException) -> bool:
    if isinstance(error, sqlite3.Error):
        # A quota shows as a failed write.
        codes = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
        return getattr(error, "sqlite_errorname", "") in codes
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


class DiskBallast:
    """The ballast file. While it is missing, every process that uses the workspace treats the disk as full."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "reserve"

    def is_in_place(self) -> bool:
        """Whether the ballast exists, after restoring it if there is room."""
        if not self._file.exists() and shutil.disk_usage(self._file.parent).free >= ROOM_TO_CARRY_ON:
            try:
                self._file.write_bytes(bytes(BALLAST_BYTES))
            except OSError:
                self.give_up()
        return self._file.exists()

    def blocked_reason(self) -> str:
        return "" if self.is_in_place() else FULL_DISK

    def give_up(self) -> bool:
        """Delete the ballast to make room. False if it was already gone."""
        with suppress(FileNotFoundError):
            self._file.unlink()
            return True
        return False
