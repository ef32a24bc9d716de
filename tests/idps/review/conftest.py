import json
import shutil
from contextlib import contextmanager
from functools import cache
from http.client import HTTPConnection
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
from PIL import Image

import idps
from idps.batch import refresher
from idps.review import serve
from idps.simulator import Scene, simulate
from tests.browser import open_page


@cache
def _image(number):
    scene = Scene(worst=("B1", "B2", "B3")[number % 3], avas=3 * (number % 3), artefacts=0)
    return simulate(number, scene, size=(640, 560)).picture


@pytest.fixture(scope="session")
def picture():
    """Simulated frame `number`, whose worst type goes B1, B2, B3, B1..."""
    return _image


@pytest.fixture(scope="session")
def scored(tmp_path_factory):
    """Lesion "mild" has a B1 frame; "exam" has B1, B2 and B3 frames, and one in BGR."""
    root = tmp_path_factory.mktemp("review")
    swapped = _image(0)[..., ::-1]
    files = {"mild/a": _image(0), "exam/4": swapped}
    files |= {"exam/1": _image(3), "exam/2": _image(1), "exam/3": _image(2)}
    for name, rgb in files.items():
        (path := root / f"in/{name}.png").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rgb).save(path, compress_level=1)
    return idps.score(root / "in", root / "out", save_masks=True, reports=False, workers=1)


@pytest.fixture
def out(scored, tmp_path):
    return shutil.copytree(scored.out, tmp_path / "out")


@pytest.fixture(autouse=True)
def no_refresh_in_the_background(monkeypatch):
    monkeypatch.setattr(refresher, "QUIET_S", 3600)


class Client:
    """Asks as the page does, and remembers the last view."""

    def __init__(self, url):
        self.address, self.tab = urlsplit(url), uuid4().hex
        self.show()

    def request(self, path, body=None):
        connection = HTTPConnection(self.address.netloc)
        connection.request("POST" if body else "GET", self.address.path + path, body)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        is_json = response.headers["Content-Type"] == "application/json"
        return response.status, json.loads(content) if is_json else content

    def show(self, frame="", screen="editor"):
        status, self.view = self.request(f"api/view?frame={frame}&screen={screen}&run=yes")
        assert status == 200, self.view
        return self.view

    def open(self, lesion, number=1):
        (row,) = (row for row in self.show()["run"]["lesions"] if row["id"] == lesion)
        return self.show(self.show(row["opens"])["lesion"]["frames"][number - 1]["id"])

    def attempt(self, do, **command):
        frame = self.view["frame"]["id"]
        usual = {"revision": self.view["status"]["revision"], "frame": frame, "frames": [frame]}
        usual["keeper"] = 0
        usual["versions"] = [self.view["lesion"]["version"]]
        command = usual | {"do": do, "showing": {"frame": frame, "screen": "editor"}} | command
        return self.request(f"api/change?tab={self.tab}", json.dumps(command))

    def change(self, do, **command):
        status, self.view = self.attempt(do, **command)
        assert status == 200, self.view
        return self.view

    def paint(self):
        path = [[150, 200], [300, 260], [480, 220], [420, 400]]
        edit = {"action": "paint", "type": "B3", "radius": 8, "paths": [path]}
        return self.change("draw", edit=edit)


@pytest.fixture(scope="session")
def reviewing():
    @contextmanager
    def start(out, **options):
        with serve(out, **options) as review:
            yield Client(review.url)

    start.at = Client
    return start


@pytest.fixture(scope="module")
def page():
    with open_page(
        width=1366, height=768, expected_errors=("409", "422", "403", "net::ERR_")
    ) as page:
        yield page


@pytest.fixture
def user(page, out, monkeypatch):
    from tests.review_page import at_the_page  # Importing it skips a test without Playwright.

    monkeypatch.setattr("idps.batch.refresher.refresh", lambda _: None)  # It has its own tests.
    with at_the_page(page, out) as user:
        yield user
