"""Logging for a server's processes."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path


def start_logging(workspace: Path, process: str) -> None:
    """Log to standard error, and to rotating files of at most 10 MB in the workspace."""
    (workspace / "logs").mkdir(mode=0o700, exist_ok=True)
    file = RotatingFileHandler(workspace / "logs" / f"{process}.log", "a", 5_000_000, 1, "utf-8")
    layout = f"%(asctime)s {process} %(levelname)s %(message)s"
    logging.basicConfig(format=layout, datefmt="%Y-%m-%d %H:%M:%S", handlers=[logging.StreamHandler(), file])
    for package in ("bayesoptuna", "bayesoptuna_dashboard"):
        logging.getLogger(package).setLevel(logging.INFO)
    # On a full disk, each line would otherwise bring a traceback.
    logging.raiseExceptions = False
