import subprocess
import sys

import pytest

from samples import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("script", "needs"), [("kernel_svr.py --repeats 1", "sklearn"), ("circle_cnn.py", "torch")]
)
def test_an_example_compares_five_engines(script, needs):
    pytest.importorskip(needs)
    command = [sys.executable, *script.split(), "--trials", "3"]
    printed = subprocess.run(
        command, cwd=ROOT / "examples", capture_output=True, text=True, check=True
    ).stdout
    rows = {line.split()[0]: line.split()[1:] for line in printed.splitlines()}
    for engine in ("manual", "grid", "random", "bayes_gp", "genetic"):
        assert all(float(figure) >= 0 for figure in rows[engine]) and len(rows[engine]) >= 3
