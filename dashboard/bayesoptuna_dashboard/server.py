"""The production server, with the workspace's runner beside it."""

import logging
import signal
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import waitress

from bayesoptuna.errors import InputError
from bayesoptuna.tables.reading import warm_up
from bayesoptuna.tables.source import MAX_BYTES
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.supervisor import supervised_runner
from bayesoptuna_dashboard.access import is_loopback
from bayesoptuna_dashboard.jobs import start_job_server
from bayesoptuna_dashboard.stream import MAX_STREAMS

PAGE_THREADS = 16


def serve(host: str, port: int, workspace_path: Path, open_browser: bool) -> None:
    listener = _listen(host, port)
    workspace = Workspace(workspace_path)
    # A service manager's SIGTERM ends things as cleanly as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with suppress(KeyboardInterrupt), listener, supervised_runner(workspace.path):
        start_job_server()
        # Imported here so that the runner and the job server load their libraries meanwhile.
        from bayesoptuna_dashboard.app import create_app

        threading.Thread(target=warm_up, daemon=True).start()
        server = waitress.create_server(
            create_app(workspace).server,
            sockets=[listener],
            # Each stream holds a thread, so there are always more threads than streams.
            threads=MAX_STREAMS + PAGE_THREADS,
            connection_limit=4 * MAX_STREAMS,
            channel_request_lookahead=1,
            asyncore_use_poll=True,
            max_request_body_size=MAX_BYTES + 1,
            recv_bytes=1 << 20,
        )
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"BayesOptuna is at {address} (workspace {workspace.path}). Ctrl-C ends it.", flush=True)
        if open_browser:
            webbrowser.open(address)
        server.task_dispatcher.shutdown = lambda: None  # Open streams never end, so they are not waited for.
        server.run()


def _listen(host: str, port: int) -> socket.socket:
    if not is_loopback(host):
        raise InputError(
            f"The dashboard has no login, so it listens only on this machine; use --host 127.0.0.1, not '{host}'."
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used ({error.strerror}); choose another with --port."
        ) from error
