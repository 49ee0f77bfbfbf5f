"""The production server, with the workspace's runner beside it."""

import logging
import signal
import socket
import sqlite3
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import waitress

from bayesoptuna.common.errors import InputError
from bayesoptuna.data.io import warm_up
from bayesoptuna.data.source import MAX_BYTES
from bayesoptuna.search.execution.factory import require_dask
from bayesoptuna.workspace.logs import start_logging
from bayesoptuna.workspace.runner.supervisor import RunnerOptions, supervised_runner
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.app import create_app
from bayesoptuna_dashboard.auth.access import is_loopback
from bayesoptuna_dashboard.auth.accounts import FIRST_NAME, Accounts
from bayesoptuna_dashboard.auth.early_refusal import checking_channel
from bayesoptuna_dashboard.jobs import job_processes
from bayesoptuna_dashboard.stream import MAX_STREAMS

PAGE_THREADS = 16
TRUST_ONE_PROXY = {"trusted_proxy": "*", "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"}}


def serve(
    host: str, port: int, workspace_path: Path, open_browser: bool, behind_proxy: bool, options: RunnerOptions
) -> None:
    if options.scheduler:
        require_dask()
    job_processes.fork_from_here()
    listener, workspace = _listen(host, port), Workspace(workspace_path)
    accounts = Accounts(workspace.database) if behind_proxy or not is_loopback(host) else None
    # A service manager's SIGTERM ends things as cleanly as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _allow_many_files()
    start_logging(workspace.path, "server")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with suppress(KeyboardInterrupt), listener, supervised_runner(workspace.path, options):
        threading.Thread(target=warm_up, daemon=True).start()
        app = create_app(workspace, accounts).server
        server = waitress.create_server(
            app,
            sockets=[listener],
            # Each stream holds a thread, so there are always more threads than streams.
            threads=MAX_STREAMS + PAGE_THREADS,
            connection_limit=7 * MAX_STREAMS,
            channel_request_lookahead=1,
            asyncore_use_poll=True,
            max_request_body_size=MAX_BYTES + 1,
            recv_bytes=1 << 20,
            # Without a login, a proxy's headers are a reason to refuse.
            clear_untrusted_proxy_headers=behind_proxy,
            **(TRUST_ONE_PROXY if behind_proxy else {}),
        )
        if accounts:
            server.channel_class = checking_channel(app, accounts)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"BayesOptuna is at {address} (workspace {workspace.path}). Ctrl-C ends it.", flush=True)
        if accounts and (password := accounts.add_first()):
            print(
                f"Log in as {FIRST_NAME} with the password {password} (it is shown only this once).",
                flush=True,
            )
        if open_browser:
            webbrowser.open(address)
        server.task_dispatcher.shutdown = lambda: None  # Open streams never end, so they are not waited for.
        server.run()
    with suppress(sqlite3.OperationalError):
        workspace.forgive_starts()


def _allow_many_files() -> None:
    """Raise the limit on open files, often 256 or 1,024, since each browser holds several connections."""
    if sys.platform != "win32":
        import resource

        usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (max(usual, 4096 if most < 0 else min(most, 4096)), most)
            )


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(
            f"Port {port} of {host} cannot be used ({error.strerror}); choose another with --port or --host."
        ) from error
