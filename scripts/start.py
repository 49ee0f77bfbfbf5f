"""Install BayesOptuna if need be, and open the dashboard. Arguments go to `bayesoptuna-dashboard`."""

import signal
import subprocess
import sys

from environment import PROGRAMS, install, pip

install(".", pip)
dashboard = subprocess.Popen([str(PROGRAMS / "bayesoptuna-dashboard"), "--open", *sys.argv[1:]])
# The dashboard hears Ctrl-C itself, and needs a moment to end its workers.
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGTERM, lambda *_: dashboard.terminate())
sys.exit(dashboard.wait())
