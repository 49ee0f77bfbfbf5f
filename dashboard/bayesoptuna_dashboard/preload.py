"""Imported by the job server, for the sake of the jobs that it forks."""

import gc
import signal
from importlib import import_module

# Loading takes seconds, and Ctrl-C meanwhile must not print a traceback.
signal.signal(signal.SIGINT, signal.SIG_DFL)
import_module("bayesoptuna_dashboard.app")
import_module("bayesoptuna.data.io").warm_up()
import_module("bayesoptuna.automl.metalearning.ranker").warm_rankers()
# Otherwise each job's first garbage collection would copy every shared memory page.
gc.freeze()
