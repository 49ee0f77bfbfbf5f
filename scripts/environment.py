"""The project's virtual environment, made with nothing but Python."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
PROGRAMS = HOME / ("Scripts" if os.name == "nt" else "bin")


def run(program: str, *arguments: str) -> None:
    """Run one of the environment's programs, and end this script if it fails."""
    # The tests start many processes, each of which would otherwise compile the project again.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    if code := subprocess.call([str(PROGRAMS / program), *arguments], cwd=ROOT, env=environment):
        sys.exit(code)


def install(requirement: str) -> None:
    """Install the pinned versions, unless that was done since they last changed."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what tells an older Python so
        sys.exit("BayesOptuna needs Python 3.11 or later.")
    declared = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    receipt = HOME / f"installed-{hashlib.sha256(requirement.encode() + declared).hexdigest()[:16]}"
    if receipt.exists():
        return
    print(f"Installing into {HOME}. This takes a minute or two, once.", flush=True)
    venv.create(HOME, with_pip=True, symlinks=os.name != "nt")
    run(
        "python",
        "-m",
        "pip",
        "install",
        "--quiet",
        # Most modules are never imported, and compiling them all is a third of the wait.
        "--no-compile",
        "--constraint",
        "constraints.txt",
        "--editable",
        requirement,
    )
    receipt.touch()
