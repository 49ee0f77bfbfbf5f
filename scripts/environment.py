"""The project's virtual environment, made with nothing but Python."""

import hashlib
import os
import subprocess
import sys
import tempfile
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


def create_environment() -> None:
    """Under another Python than the project's, uv finds the right one or downloads it."""
    wanted = (ROOT / ".python-version").read_text().strip()
    if wanted == "{}.{}".format(*sys.version_info):
        venv.create(HOME, with_pip=True, symlinks=os.name != "nt")
        return
    settings = HOME / "pyvenv.cfg"
    if settings.exists() and f"= {wanted}" in settings.read_text():
        return
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        # An absolute path takes the place of the environment's own folder in `run`.
        programs = Path(folder, PROGRAMS.name)
        run(str(programs / "python"), "-m", "pip", "install", *PINNED, "uv")
        run(str(programs / "uv"), "venv", "--quiet", "--clear", "--no-project", "--python", wanted, str(HOME))
    run("python", "-m", "ensurepip", "--default-pip")


def install(requirement: str, installer: Callable[..., None]) -> None:
    """Install the pinned versions, unless that was done since they last changed."""
    declared = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    receipt = HOME / f"installed-{hashlib.sha256(requirement.encode() + declared).hexdigest()[:16]}"
    if receipt.exists():
        return
    print(f"Installing into {HOME}. This takes a minute or two, once.", flush=True)
    create_environment()
    installer("--editable", requirement)
    receipt.touch()
