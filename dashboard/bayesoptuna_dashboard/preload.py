"""Imported by the job server, for the sake of the jobs that it forks."""

import gc

import bayesoptuna_dashboard.app  # noqa: F401
from bayesoptuna.meta.forecast import warm_forecasters
from bayesoptuna.tables.reading import warm_up

warm_up()
warm_forecasters()
# Or each job's first collection would copy every page.
gc.freeze()
