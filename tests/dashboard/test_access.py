"""Logins, roles and deleting, on a real server behind a pretended proxy."""

import re
import subprocess
import zipfile
from contextlib import closing
from http.client import HTTPConnection

import pytest
import requests
from playwright.sync_api import expect

from bayesoptuna import AutoMLConfig, InputError, ParamSpec, read_table, run_automl_search, save_results
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.models.safe_params import check_safe_params
from bayesoptuna.workspace.current_user import Person, acting_person
from bayesoptuna.workspace.deletion import delete_searches, delete_tables
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.auth.accounts import Accounts
from browser import COMMAND, Dashboard, download, fill, open_tab, press, serious_flaws, wait_for_state
from samples import mixed_table, read_sheet, run_script

pytestmark = pytest.mark.slow

PASSWORD = "a long enough password"
SECRET_ROW, SECRET_NOTE = "987.125", "Source: Zebedee"
RIDGE = AutoMLConfig(target="y", model_name="Ridge", n_trials=3)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with Dashboard(tmp_path_factory.mktemp("team") / "workspace", "--behind-proxy") as running:
        running.first_password = re.search(r"password (\S+)", running.process.stdout.readline())[1]
        for role in ("member", "viewer"):
            Accounts(Workspace(running.workspace).database).add(role, role, PASSWORD)
        yield running


def private_table(folder, name="private.csv"):
    table = mixed_table("amount")
    table.loc[::2, "weight"] = float(SECRET_ROW)
    (folder / name).write_text(table.to_csv(index=False) + SECRET_NOTE + "\n")
    return read_table(folder / name)


def acting_as(name, role, action, *arguments, **options):
    token = acting_person.set(Person(name, role))
    try:
        return action(*arguments, **options)
    finally:
        acting_person.reset(token)


def session_of(server, name, password=PASSWORD, address="192.0.2.1"):
    session, form = requests.Session(), {"name": name, "password": password}
    session.answer = session.post(f"{server.address}/login", form, headers={"X-Forwarded-For": address})
    return session


def log_in(page, address, name):
    page.goto(address)
    fill(page, "Name", name)
    fill(page, "Password", PASSWORD)
    press(page, "Log in")
    expect(page).to_have_url(address)


def files_that_hold(folder, *texts):
    def content(path):
        if not zipfile.is_zipfile(path):
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if any(text.encode() in content(path) for text in texts)]


def test_the_first_password_works_and_is_kept_nowhere(team):
    assert session_of(team, "admin", team.first_password).get(f"{team.address}/api/runs").ok
    assert files_that_hold(team.workspace, team.first_password, PASSWORD) == []
    assert Accounts(Workspace(team.workspace).database).add_first() is None


@pytest.mark.parametrize(
    "line",
    [
        "GET /_dash-layout",
        "GET /_dash-dependencies",
        "POST /_dash-update-component",
        "GET /api/stream",
        "GET /api/runs",
        "GET /api/runs/any/events",
        "GET /api/runs/any/files/workbook",
        "PUT /api/tables",
        "GET /assets/js/run.js",
    ],
)
def test_every_route_needs_a_login(team, line):
    method, path = line.split()
    assert requests.request(method, team.address + path, timeout=30).status_code == 401


def test_logging_out_ends_that_login_alone_even_if_its_cookie_was_kept(team):
    leaving, other = session_of(team, "member"), session_of(team, "member")
    kept, address = leaving.cookies.copy(), f"{team.address}/api/runs"
    assert requests.get(address, cookies=kept).ok
    leaving.post(f"{team.address}/logout")
    assert requests.get(address, cookies=kept).status_code == 401 and other.get(address).ok


@pytest.mark.parametrize(("name", "status"), [(None, 401), ("viewer", 403)])
@pytest.mark.parametrize(
    ("size", "start"),
    [
        ({"Content-Length": "500000000"}, b""),
        ({"Transfer-Encoding": "chunked"}, b"1000000\r\n" + b"1" * 99_992),
    ],
    ids=["of a stated size", "in chunks"],
)
def test_an_upload_is_refused_before_the_rest_of_it_is_sent(team, name, status, size, start):
    cookies = session_of(team, name).cookies.items() if name else []
    with closing(HTTPConnection("127.0.0.1", int(team.port), timeout=20)) as connection:
        connection.putrequest("PUT", "/api/tables?name=a.csv")
        for header in (*size.items(), *(("Cookie", "=".join(cookie)) for cookie in cookies)):
            connection.putheader(*header)
        connection.endheaders(start)
        assert connection.getresponse().status == status


def test_a_login_form_may_come_in_chunks(team):
    form, kind = f"name=member&password={PASSWORD}", {"Content-Type": "application/x-www-form-urlencoded"}
    answer = requests.post(
        f"{team.address}/login", iter([form.encode()]), headers=kind, allow_redirects=False
    )
    assert answer.status_code == 303


def test_a_mistyped_workspace_is_not_created(tmp_path):
    line = [COMMAND, "user", "remove", "guest", "--workspace", tmp_path / "mistyped"]
    assert "There is no workspace at" in subprocess.run(line, capture_output=True, text=True).stderr
    assert not (tmp_path / "mistyped").exists()


def test_guesses_are_limited_for_each_address(team):
    codes = [session_of(team, "member", "wrong", "192.0.2.9").answer.status_code for _ in range(6)]
    assert codes == [401] * 5 + [429]
    assert session_of(team, "member", address="192.0.2.9").answer.status_code == 429
    assert session_of(team, "member", address="192.0.2.10").answer.ok


def test_a_login_leads_only_to_this_site_and_is_secure_over_https(team):
    form, headers = {"name": "member", "password": PASSWORD}, {"X-Forwarded-Proto": "https"}
    answer = requests.post(
        f"{team.address}/login?next=//other.example", form, headers=headers, allow_redirects=False
    )
    assert answer.headers["Location"] == "/"
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(answer.headers["Set-Cookie"].split("; "))


def test_accounts_are_managed_from_the_command_line_and_a_removal_ends_the_stream(team):
    def user(*words):
        return subprocess.run(
            [COMMAND, "--workspace", team.workspace, "user", *words], capture_output=True, text=True
        )

    password = user("add", "guest", "--role", "viewer").stdout.split()[-1]
    assert "guest\tviewer" in user("list").stdout and user("add", "Guest").returncode == 2
    earlier = session_of(team, "guest", password)
    Accounts(Workspace(team.workspace).database).set_role("guest", "member")
    assert earlier.get(f"{team.address}/api/runs").status_code == 401
    session = session_of(team, "guest", password)
    with session.get(f"{team.address}/api/stream", stream=True, timeout=60) as stream:
        user("remove", "guest")
        assert b"event: ready" in stream.content
    assert session.get(f"{team.address}/api/runs").status_code == 401


def test_a_viewer_watches_but_sees_no_rows_and_changes_nothing(team, new_browser, tmp_path):
    run_id = run_automl_search(private_table(tmp_path), RIDGE, workspace=team.workspace).run_id
    member, viewer, sent = new_browser(), new_browser(), []
    log_in(member, f"{team.address}/runs/{run_id}", "member")
    log_in(viewer, f"{team.address}/runs/{run_id}", "viewer")
    member.on("request", lambda request: "note-add" in (request.post_data or "") and sent.append(request))
    open_tab(member, "Notes")
    member.get_by_label("Note", exact=True).fill("<b>worth a look</b>")
    press(member, "Add note")
    expect(viewer.locator("#run-notes")).to_contain_text(
        re.compile("member, .*<b>worth a look</b>", re.DOTALL)
    )
    expect(member.locator("#run-notices")).to_contain_text(SECRET_NOTE)
    expect(viewer.locator("#run-notices")).to_contain_text("below the table: '…'")
    expect(viewer.get_by_role("button", name="More trials")).to_be_hidden()

    (tmp_path / "member").mkdir()
    assert "RawData" in read_sheet(download(member, "Workbook", tmp_path / "member"), None)
    (tmp_path / "viewer").mkdir()
    zipfile.ZipFile(download(viewer, "Repro bundle", tmp_path)).extractall(tmp_path / "viewer")
    download(viewer, "Workbook", tmp_path / "viewer")
    session, api = session_of(team, "viewer"), f"{team.address}/api/runs/{run_id}"
    (tmp_path / "viewer" / "events").write_bytes(session.get(f"{api}/events").content)
    (tmp_path / "viewer" / "asked with rows").write_bytes(session.get(f"{api}/files/workbook?rows=1").content)
    assert files_that_hold(tmp_path / "member", SECRET_ROW) and not files_that_hold(
        tmp_path / "viewer", SECRET_ROW, SECRET_NOTE
    )
    assert session.get(f"{api}/files/model").status_code == 404
    assert session.put(f"{team.address}/api/tables?name=a.csv", b"a").status_code == 403
    assert session.post(sent[0].url, json=sent[0].post_data_json).status_code == 403

    press(member, "More trials")
    press(member, "Carry on")
    expect(viewer.locator("#run-count")).to_contain_text("28 of 28")
    assert Workspace(team.workspace).history(run_id).steering.log[0].author == "member"
    wait_for_state(viewer, "complete")
    other_tab = viewer.context.new_page()
    other_tab.goto(f"{team.address}/runs/{run_id}")
    wait_for_state(other_tab, "complete")
    press(viewer, "Log out")
    for tab in (viewer, other_tab):
        expect(tab.get_by_role("button", name="Log in")).to_be_visible()
    assert serious_flaws(viewer) == []


def test_deleting_a_table_removes_every_copy(team, page, tmp_path):
    runs = [
        acting_as("member", "member", run_automl_search, table, RIDGE, workspace=team.workspace).run_id
        for table in (read_table(path) for path in secret_copies(tmp_path))
    ]
    unrelated = run_automl_search(mixed_table("amount"), RIDGE, workspace=team.workspace).run_id
    for name, content in (("same.csv", (tmp_path / "one.csv").read_bytes()), ("other.csv", b"Corge")):
        address = f"{team.address}/api/runs/{unrelated}/new-rows?name={name}"
        session_of(team, "member").put(address, content).raise_for_status()
    log_in(page, f"{team.address}/runs/{runs[0]}", "member")
    download(page, "Repro bundle", tmp_path)
    assert len(files_that_hold(team.workspace, "Quux")) >= 4
    page.get_by_role("link", name="Storage").click()
    row = page.locator("#stored-tables").get_by_role("row").filter(has_text="one.csv")
    expect(row).to_contain_text("kB")
    assert serious_flaws(page) == []
    row.get_by_role("checkbox").check()
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("2 searches.*'two.csv'"))
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
    assert files_that_hold(team.workspace, "Quux", "Corge") == ["other.csv"]


def secret_copies(folder):
    for name in ("one.csv", "two.csv"):
        (folder / name).write_text(mixed_table("amount", seed=5).to_csv(index=False) + "Source: Quux\n")
        yield folder / name


def test_only_the_author_or_an_admin_deletes(tmp_path):
    workspace, table = Workspace(tmp_path / "workspace"), private_table(tmp_path)
    first, second = (
        acting_as("one", "member", run_automl_search, table, RIDGE, workspace=workspace.path).run_id
        for _ in "12"
    )
    (stored,) = workspace.tables.every()
    workspace.database.query("UPDATE runs SET author = 'other' WHERE id = ?", second)
    for name, delete, ids in (
        ("other", delete_searches, [second, first]),
        ("one", delete_tables, [stored.id]),
    ):
        with pytest.raises(InputError, match=r"Only \w+ or an admin"):
            acting_as(name, "member", delete, workspace, ids)
    assert len(workspace.runs()) == 2
    acting_as("one", "member", delete_searches, workspace, [first])
    acting_as("third", "admin", delete_tables, workspace, [stored.id])
    assert workspace.runs() == workspace.tables.every() == []


def test_results_without_rows_repeat_once_the_table_is_put_back(tmp_path):
    save_results(run_automl_search(private_table(tmp_path), RIDGE), tmp_path / "out", rows=False)
    assert not files_that_hold(tmp_path / "out", SECRET_ROW, SECRET_NOTE) and not list(
        tmp_path.rglob("*.joblib")
    )
    with pytest.raises(SystemExit, match=r"Put the table at .*private\.csv"):
        run_script(tmp_path / "out")
    private_table(tmp_path / "out" / "repro_inputs")
    assert "All 3 trials match" in run_script(tmp_path / "out")


@pytest.mark.parametrize(
    ("settings", "name", "value", "is_harmless"),
    [
        ({"model_name": "Ridge", "feature_step": "agglomeration"}, "agglomeration.memory", "cache", False),
        ({"pipelines": ["agglomeration + Ridge"]}, "agglomeration.memory", "cache", False),
        ({"model_name": "Ridge"}, "solver", "svd output=somewhere", False),
        ({"model_name": "RandomForestRegressor"}, "n_jobs", 64, False),
        ({"model_name": "AdaBoostRegressor"}, "estimator__criterion", "absolute_error", True),
        ({"pipelines": ["select_by_trees + SVR"]}, "select_by_trees.threshold", "0.5*mean", True),
    ],
)
def test_a_browser_can_send_only_numbers_and_a_models_own_words(settings, name, value, is_harmless):
    space = [ParamSpec(name, "categorical", choices=[value])]
    problem = prepare(mixed_table("amount"), AutoMLConfig(target="y", space=space, **settings))
    if is_harmless:
        check_safe_params(problem.setup.pipeline_space, problem.config.space)
    else:
        with pytest.raises(InputError, match=name.split(".")[-1]):
            check_safe_params(problem.setup.pipeline_space, problem.config.space)
