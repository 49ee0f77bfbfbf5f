"""The process that carries out a workspace's queued runs."""
