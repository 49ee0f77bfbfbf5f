"""What the pages share."""

from dataclasses import dataclass

from flask_caching import Cache

from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.history_cache import Histories


@dataclass(frozen=True)
class Services:
    """The workspace and the server's caches.

    A background job runs in another process, and can be given only the workspace.
    """

    workspace: Workspace
    cache: Cache
    histories: Histories
