"""Loading the libraries, which is most of the wait before a command or a server does anything."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """Import without collecting garbage, and leave what was imported out of later collections.

    Those would slow the imports and the exit by a fifth, and make a forked process copy every page.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
