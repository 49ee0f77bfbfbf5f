"""The project's virtual environment, made with nothing but Python."""

import hashlib
import os
import subprocess
import sys
import venv
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
PROGRAMS = HOME / ("Scripts" if os.name == "nt" else "bin")
PINNED = ("--quiet", "--constraint", "constraints.txt")


def run(program: str, *arguments: str) -> None:
    """Run one of the environment's programs, and end this script if it fails."""
    # The tests start many processes, each of which would otherwise compile the project again.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    if code := subprocess.call([str(PROGRAMS / program), *arguments], cwd=ROOT, env=environment):
        sys.exit(code)


def pip(*arguments: str) -> None:
    # Most modules are never imported, and compiling them all is a third of the wait.
    run("python", "-m", "pip", "install", "--no-compile", *PINNED, *arguments)


def uv(*arguments: str) -> None:
    """Several times quicker than pip, but it does not read a user's settings for pip, such as a mirror."""
    pip("uv")
    run("uv", "pip", "install", "--python", str(HOME), *PINNED, *arguments)


def install(requirement: str, installer: Callable[..., None]) -> None:
    """Install the pinned versions, unless that was done since they last changed."""
    if sys.version_info < (3, 14):  # noqa: UP036 - this script is what tells an older Python so
        sys.exit("BayesOptuna needs Python 3.14 or later.")
    declared = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    receipt = HOME / f"installed-{hashlib.sha256(requirement.encode() + declared).hexdigest()[:16]}"
    if receipt.exists():
        return
    print(f"Installing into {HOME}. This takes a minute or two, once.", flush=True)
    venv.create(HOME, with_pip=True, symlinks=os.name != "nt")
    installer("--editable", requirement)
    receipt.touch()
