web: bayesoptuna-dashboard --host 0.0.0.0 --port ${PORT:-8050} --behind-proxy
