"""What a job may need, imported before there is one."""

from importlib import import_module

import_module("bayesoptuna_dashboard.app")
import_module("bayesoptuna.results.export.comparison")
import_module("bayesoptuna.data.io").warm_up()
import_module("bayesoptuna.automl.metalearning.ranker").warm_rankers()
