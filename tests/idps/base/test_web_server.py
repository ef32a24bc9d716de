import gc
import http.client
import queue
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from flask import request

from idps.base.web_server import MAX_BODY_BYTES, LocalServer, WebServer, web_app
from idps.errors import UsageError
from tests.browser import open_page


def app_of(view):
    app = web_app()
    app.route("/", methods=["GET", "POST"], defaults={"path": ""})(view)
    app.route("/<path:path>", methods=["GET", "POST"])(view)
    return app


@pytest.fixture
def served():
    seen = []

    def view(path):
        seen.append((request.method, path, request.args.to_dict(), request.data))
        return str(1 / (path != "fault"))

    with LocalServer(app_of(view)) as server:
        yield server.url, seen


def ask(url, method="GET", body=None, **headers):
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc, timeout=20)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, url.partition(address.netloc)[2], body, headers)
    return connection.getresponse()


def test_a_request_arrives_decoded_and_without_the_token(served):
    url, seen = served
    answer = ask(f"{url}frame/%E7%8E%8B?a=1&b=", "POST", b"{}")
    assert seen == [("POST", "frame/王", {"a": "1", "b": ""}, b"{}")]
    assert (answer.status, answer.read()) == (200, b"1.0")
    assert answer.headers["Cache-Control"] == "no-store"
    assert answer.headers["Referrer-Policy"] == "no-referrer"
    assert answer.headers["Content-Security-Policy"].startswith("default-src 'self'")


def test_nothing_is_served_without_this_launch_s_token(served):
    url, seen = served
    root = url.rsplit("/", 2)[0]
    with LocalServer(print) as other:
        stale = root + urlsplit(other.url).path
    assert {ask(address).status for address in (f"{root}/", f"{url[:-2]}/", stale)} == {403}
    assert b"Open the address that it printed" in ask(stale).read()
    assert not seen


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "site.invalid"}, 403),
        ({"Origin": "http://site.invalid"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content_Length": str(MAX_BODY_BYTES + 1)}, 413),
        ({"Content_Length": "-1"}, 400),
    ],
)
def test_other_sites_and_unbounded_bodies_are_refused(served, headers, status):
    url, seen = served
    assert ask(url, "POST", **headers).status == status
    assert not seen


def test_it_works_through_a_tunnel(served):
    assert ask(served[0], "POST", Host="localhost:9", Origin="http://localhost:9").status == 200


def test_a_fault_tells_nothing_and_prints_nothing(served, capfd):
    answer = ask(f"{served[0]}fault")
    assert (answer.status, b"division" in answer.read()) == (500, False)
    assert capfd.readouterr() == ("", "")


def test_a_request_that_is_running_when_the_server_stops_is_answered():
    started, stopping = threading.Event(), threading.Event()

    def view(path):
        started.set()
        stopping.wait(20)
        return "saved"

    with ThreadPoolExecutor(1) as pool, WebServer(app_of(view)) as server:
        answer = pool.submit(lambda: ask(f"http://127.0.0.1:{server.port}/").read())
        assert started.wait(20)
        threading.Timer(0.2, stopping.set).start()
    assert answer.result() == b"saved"


def test_scripts_have_their_type_whatever_the_system_says(tmp_path, monkeypatch):
    monkeypatch.setattr("mimetypes.guess_type", lambda *_: ("text/plain", None))
    (tmp_path / "main.js").write_text("")
    with web_app(tmp_path).test_client().get("/main.js") as answer:
        assert answer.mimetype == "text/javascript"


def test_scoring_does_not_import_the_web_libraries():
    code = "import sys, idps, idps.cli.app; idps.score; assert 'flask' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_taken_port_is_a_usage_error(served):
    with pytest.raises(UsageError, match="cannot be used"):
        LocalServer(print, port=urlsplit(served[0]).port)


def test_a_browser_can_post_from_the_page():
    def view(path):
        page = b'<link rel="icon" href="data:,"><form method="post"><button name="a">go</button>'
        return request.get_data() or page

    with LocalServer(app_of(view)) as server, open_page() as page:
        page.goto(server.url)
        sent = page.evaluate("fetch('x', {method: 'POST', body: 'hello'}).then(r => r.text())")
        assert sent == "hello"
        with page.expect_response(server.url) as posted:
            page.click("button", no_wait_after=True)
        assert posted.value.status == 200
        page.close()


def test_the_browser_s_command_line_gets_an_address_that_works_once(monkeypatch):
    opened = queue.Queue()
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("webbrowser.get", lambda: SimpleNamespace(open=opened.put))
    with LocalServer(print) as server:
        assert server.open_browser()
        address, page = opened.get(timeout=20), urlsplit(server.url).path
        assert page not in address
        assert ask(address).headers["Location"] == page
        assert ask(address).status == 403


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_client_that_leaves_early_causes_no_traceback():
    with LocalServer(app_of(lambda path: (b"0" * 2**16 for _ in range(1000)))) as server:
        with ask(server.url) as answer:
            assert answer.read(3) == b"000"
        del answer
    gc.collect()
