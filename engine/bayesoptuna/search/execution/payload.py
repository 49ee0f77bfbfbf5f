"""What an executor's jobs are applied to. The workers of one machine share one copy of its large arrays."""

import mmap
import os
import pickle
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import IO, Any

import cloudpickle

SMALLEST_SHARED_BYTES = 100_000

Span = tuple[int, int]


class Payload:
    """A pickled value whose `buffers` are kept in a file that has no name, so that a crash leaves nothing behind.

    `key` is unique even among the users of a cluster. If there can be no such file, `buffers` are kept as they are.
    """

    def __init__(self, key: str, pickled: bytes, buffers: Sequence[memoryview | bytearray] = ()) -> None:
        self.key, self.pickled, self.file = key, pickled, None
        starts = accumulate((_whole_pages(len(buffer)) for buffer in buffers), initial=0)
        self.spans = [(start, start + len(buffer)) for start, buffer in zip(starts, buffers, strict=False)]
        if buffers and os.name == "posix":
            # The disk may be full.
            with suppress(OSError):
                self.file = _written(buffers, self.spans)
                weakref.finalize(self, self.file.close)
        self.buffers = [] if self.file else [bytearray(buffer) for buffer in buffers]

    def __reduce__(self) -> tuple[Any, ...]:
        """On another machine, it gets a file of its own."""
        buffers = map(bytearray, mapped(self.file.fileno(), self.spans)) if self.file else self.buffers
        return Payload, (self.key, self.pickled, list(buffers))


def pack(key: str, value: object) -> Payload:
    buffers: list[memoryview] = []

    def is_inline(buffer: pickle.PickleBuffer) -> bool:
        if not (is_small := len(raw := buffer.raw()) < SMALLEST_SHARED_BYTES):
            buffers.append(raw)
        return is_small

    return Payload(key, cloudpickle.dumps(value, buffer_callback=is_inline), buffers)


def mapped(descriptor: int, spans: Sequence[Span]) -> list[memoryview]:
    """A payload's buffers, from its file. A process that writes to one changes only its own copy of that page."""
    whole = memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY))
    return [whole[start:end] for start, end in spans]


def _written(buffers: Sequence[memoryview | bytearray], spans: Sequence[Span]) -> IO[bytes]:
    with tempfile.TemporaryFile() as file:
        for buffer, (start, _) in zip(buffers, spans, strict=True):
            file.seek(start)
            file.write(buffer)
        file.flush()
        return os.fdopen(os.dup(file.fileno()), "rb")


def _whole_pages(size: int) -> int:
    return size + -size % mmap.PAGESIZE
