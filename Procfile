web: bayesoptuna-dashboard --port ${PORT:-8050}
