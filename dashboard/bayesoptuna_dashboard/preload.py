"""Imported by the job server, for the sake of the jobs that it forks."""

import bayesoptuna_dashboard.app  # noqa: F401
from bayesoptuna.meta.forecast import warm_forecasters
from bayesoptuna.tables.reading import warm_up

warm_up()
warm_forecasters()
