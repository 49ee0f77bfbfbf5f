"""The server behind a real nginx with TLS, set up as the manual says."""

import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests

from bayesoptuna import ParamSpec, optimize
from browser import Dashboard
from samples import ROOT, wait_until

NGINX = shutil.which("nginx") or shutil.which(Path(sys.prefix, "nginx", "usr", "sbin", "nginx"))
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not NGINX, reason="nginx is not installed")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    certify = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out fullchain.pem -subj /CN=tests"
    )
    subprocess.run(
        [*certify.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    with Dashboard(folder / "workspace", "--behind-proxy") as server:
        password = re.search(r"password (\S+)", server.process.stdout.readline())[1]
        block = re.search("```nginx(.*?)```", (ROOT / "docs" / "server.md").read_text("utf-8"), re.DOTALL)[1]
        for documented, here in (
            ("443", f"127.0.0.1:{port}"),
            ("8050", server.port),
            ("/etc/ssl/tune", folder),
        ):
            block = re.sub(rf"(?<=[ :]){documented}(?=[ ;/])", str(here), block)
        paths = "".join(
            f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        settings = (
            f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths} {block} }}"
        )
        (folder / "nginx.conf").write_text(settings)
        with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                wait_until(lambda: is_listening(port), 30)
                address, certificate = f"https://127.0.0.1:{port}", str(folder / "fullchain.pem")
                yield SimpleNamespace(
                    address=address, certificate=certificate, password=password, workspace=server.workspace
                )
            finally:
                proxy.terminate()


def logged_in(site, password=None, **options):
    session = requests.Session()
    session.verify, session.trust_env = site.certificate, False
    session.answer = session.post(
        f"{site.address}/login", {"name": "admin", "password": password or site.password}, **options
    )
    return session


def test_the_cookie_is_secure_and_a_large_upload_arrives_only_with_it(site):
    session = logged_in(site, headers={"Origin": site.address})
    assert [cookie.secure for cookie in session.cookies] == [True]
    address, content = f"{site.address}/api/tables?name=a.csv", b"1,2\n" * 500_000
    table = session.put(address, content).json()["id"]
    assert (site.workspace / "tables" / table / "file" / "a.csv").read_bytes() == content
    session.cookies.clear()
    assert session.put(address, content[:200_000]).status_code == 401


def test_the_log_has_the_address_that_nginx_saw_and_not_one_that_the_client_claims(site):
    assert (
        logged_in(site, "a wrong password", headers={"X-Forwarded-For": "192.0.2.7"}).answer.status_code
        == 401
    )
    logged = "".join(path.read_text() for path in (site.workspace / "logs").glob("server*"))
    assert "A login from 127.0.0.1 failed" in logged and "192.0.2.7" not in logged


def test_a_trial_comes_through_the_stream_without_waiting_for_a_buffer_to_fill(site):
    with logged_in(site).get(f"{site.address}/api/stream", stream=True, timeout=4) as stream:
        lines = stream.iter_lines(chunk_size=None, decode_unicode=True)
        assert any("ready" in line for line in lines)
        found = optimize(
            lambda point: point["x"], [ParamSpec("x", "int", 0, 1)], n_trials=1, workspace=site.workspace
        )
        assert any(found.run_id in line and '"trial"' in line for line in lines)
