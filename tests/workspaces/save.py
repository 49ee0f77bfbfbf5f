"""Saves a small workspace in the present format, for the tests of later ones. Run it when a format is added."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SEARCH = """
import os, sys
os.environ["LOGNAME"] = "saver"
from bayesoptuna import AutoMLConfig, run_automl_search
from bayesoptuna.workspace.schema import FORMAT_VERSION
from samples import mixed_table
config = AutoMLConfig(target="y", model_name="Ridge", engine="random", n_trials=6)
run_automl_search(mixed_table("amount", 60), config, workspace=sys.argv[1], name="saved")
print(FORMAT_VERSION)
"""

here = Path(__file__).resolve().parent
with tempfile.TemporaryDirectory() as folder:
    # In a process of its own, whose end closes the database.
    version = int(subprocess.check_output([sys.executable, "-c", SEARCH, folder], cwd=here.parent))
    Path(folder, "reserve").unlink(missing_ok=True)
    shutil.make_archive(str(here / f"format_{version}"), "zip", folder)
