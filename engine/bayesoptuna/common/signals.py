"""Protection from Ctrl-C at the moments when it would lose finished work."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PRESSES_TO_ABANDON = 3


@contextmanager
def ctrl_c_deferred() -> Iterator[None]:
    """Delay Ctrl-C until the block ends, for a short step that must not be left half done."""
    presses: list[None] = []
    with _handled_by(lambda: presses.append(None)):
        yield
    if presses:
        signal.raise_signal(signal.SIGINT)


@contextmanager
def ctrl_c_resisted(doing: str) -> Iterator[None]:
    """Interrupt the block only at the third Ctrl-C, for a long step such as saving a search's results."""
    left = PRESSES_TO_ABANDON

    def resist() -> None:
        nonlocal left
        left -= 1
        if left <= 0:
            raise KeyboardInterrupt
        print(
            f"{doing}. To abandon that, press Ctrl-C {'again' if left == 1 else 'twice more'}.",
            file=sys.stderr,
        )

    with _handled_by(resist):
        yield


@contextmanager
def _handled_by(handle: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread() or not callable(
        signal.getsignal(signal.SIGINT)
    ):
        yield
        return
    earlier = signal.signal(signal.SIGINT, lambda *_: handle())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
