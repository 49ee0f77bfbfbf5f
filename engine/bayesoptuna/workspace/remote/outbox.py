"""The events that could not be sent yet, kept on disk in case their program ends first."""

import hashlib
import logging
from contextlib import suppress
from os import PathLike
from pathlib import Path

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.parsing import is_address
from bayesoptuna.workspace.remote.client import Server
from bayesoptuna.workspace.remote.messages import Batch, ConflictError, RunStore
from bayesoptuna.workspace.remote.receiver import Receiver
from bayesoptuna.workspace.store import Workspace

FOLDER = Path("~/.bayesoptuna-unsent")

log = logging.getLogger("bayesoptuna")


def open_store(workspace: str | PathLike[str]) -> RunStore:
    """The runs in a folder or at an address. Whatever earlier programs could not send there is sent first."""
    store: RunStore = Server(str(workspace)) if is_address(workspace) else Receiver(Workspace(workspace))
    for path in unsent_files(store):
        try:
            send_file(store, path)
        except InputError as error:
            # A run that has been deleted, or has gone on otherwise, will never take it. Another account may.
            if isinstance(error, ConflictError) or error.field == "run":
                path.replace(aside := path.with_suffix(".refused"))
                log.warning("%s The results that were to be sent to it are in %s.", error, aside)
    return store


def unsent_files(store: RunStore) -> list[Path]:
    return sorted(FOLDER.expanduser().glob(f"{_key(store)}-*.jsonl"))


def file_for(store: RunStore, run_id: str, writer: str) -> Path:
    return FOLDER.expanduser() / f"{_key(store)}-{run_id}-{writer}.jsonl"


def add_to_file(path: Path, batch: Batch) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(f"{batch.model_dump_json()}\n")


def send_file(store: RunStore, path: Path) -> None:
    # Its own program may have caught up meanwhile.
    with suppress(FileNotFoundError):
        # A line without its end was being written when the program died.
        for line in path.read_bytes().split(b"\n")[:-1]:
            store.exchange(path.stem.split("-")[1], Batch.model_validate_json(line))
        path.unlink()


def _key(store: RunStore) -> str:
    return hashlib.sha256(store.place.encode()).hexdigest()[:16]
