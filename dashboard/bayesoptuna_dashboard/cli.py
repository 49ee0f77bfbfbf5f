"""The `bayesoptuna-dashboard` command."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from bayesoptuna.cli import run_command
from bayesoptuna.cli.options import DEFAULT_WORKSPACE, MEMORY_HELP, SCHEDULER_HELP, WorkspaceOption, option
from bayesoptuna.common.imports import quick_imports

if TYPE_CHECKING:
    from pathlib import Path

    from bayesoptuna_dashboard.auth.accounts import Accounts

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
users = typer.Typer(help="The accounts that can log in.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(users, name="user")


class Role(StrEnum):
    admin = "admin"
    member = "member"
    viewer = "viewer"


Ask = Annotated[bool, option("Type the password, instead of having one made.", "--ask")]


@app.callback(invoke_without_command=True)
def dashboard(
    context: typer.Context,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a login.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any free port.", min=0, max=65535)] = 8050,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    open_browser: Annotated[bool, option("Open the page in a browser.", "--open")] = False,
    behind_proxy: Annotated[
        bool, option("Require a login, and trust one proxy's X-Forwarded-For and -Proto.", "--behind-proxy")
    ] = False,
    max_running: Annotated[
        int, typer.Option(help="How many searches run at once. The others queue.", min=1)
    ] = 4,
    memory_limit: Annotated[float | None, option(MEMORY_HELP)] = None,
    scheduler: Annotated[str | None, option(SCHEDULER_HELP)] = None,
) -> None:
    """Serve the dashboard. Ctrl-C ends it, and the next start resumes unfinished searches."""
    if context.invoked_subcommand:
        # So that --workspace may also come before the subcommand.
        context.default_map = {
            "user": {name: {"workspace": workspace} for name in ("add", "password", "role", "remove", "list")}
        }
        return
    from bayesoptuna_dashboard.jobs import job_processes

    # The first job's process loads its libraries while this one does, and is ready for the first form.
    job_processes.add_soon()
    with quick_imports():
        from bayesoptuna.workspace.runner.supervisor import RunnerOptions
        from bayesoptuna_dashboard.server import serve

    options = RunnerOptions(max_running=max_running, memory_limit=memory_limit, scheduler=scheduler)
    serve(host, port, workspace, open_browser, behind_proxy, options)


@users.command()
def add(
    name: str,
    role: Annotated[Role, typer.Option(help="Viewers only watch. Admins can delete anything.")] = Role.member,
    ask: Ask = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Make an account."""
    from bayesoptuna.workspace.database import open_database
    from bayesoptuna_dashboard.auth.accounts import Accounts

    Accounts(open_database(workspace.expanduser().resolve())).add(
        name, role.value, password := _password(ask)
    )
    print(
        f"{name} can log in to the workspace {workspace} as {role}"
        + ("." if ask else f", with the password {password}")
    )


@users.command("password")
def set_password(name: str, ask: Ask = False, workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Give an account a new password, which logs it out everywhere."""
    _accounts(workspace).set_password(name, password := _password(ask))
    print(f"{name} has a new password" + ("." if ask else f": {password}"))


@users.command("role")
def set_role(name: str, role: Role, workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Change what an account may do, which logs it out everywhere."""
    _accounts(workspace).set_role(name, role.value)


@users.command()
def remove(name: str, workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Close an account. Its searches stay."""
    _accounts(workspace).remove(name)


@users.command("list")
def list_accounts(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Show each account and its role."""
    for person in _accounts(workspace).people():
        print(f"{person.name}\t{person.role}")


def _accounts(workspace: Path) -> Accounts:
    """Those of a workspace that exists already."""
    from bayesoptuna.workspace.database import open_database, require_workspace
    from bayesoptuna_dashboard.auth.accounts import Accounts

    require_workspace(workspace)
    return Accounts(open_database(workspace.expanduser().resolve()))


def _password(ask: bool) -> str:
    from bayesoptuna_dashboard.auth.accounts import new_password

    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True)) if ask else new_password()


def main() -> None:
    run_command(app)
