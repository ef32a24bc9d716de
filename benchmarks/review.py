"""How long the review page waits for an edit, saved to disk, with its new overlay and call.

python -m benchmarks.review [FRAMES]

FRAMES is a folder of pictures; by default ipcl/frames in $IDPS_DATA. They are scored as one lesion,
and the eight with the most vessels are edited.
"""

import json
import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

import idps
from idps.review import serve

EDITED, MANY = 8, 100


class Page:
    """Makes the page's requests."""

    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        self._connection, self._root = HTTPConnection(address.netloc), address.path
        self.view: dict[str, Any] = {}

    def ask(self, path: str, body: str | None = None) -> None:
        self._connection.request("POST" if body else "GET", f"{self._root}api/{path}", body)
        self.view = json.load(self._connection.getresponse())
        assert "error" not in self.view, self.view

    def change(self, order: dict[str, Any]) -> None:
        frame, revision = self.view["frame"]["id"], self.view["status"]["revision"]
        showing = {"frame": frame, "screen": "editor"}
        usual = {"revision": revision, "showing": showing, "frame": frame, "frames": [frame]}
        self.ask("change", json.dumps(usual | order))


def drawn(page: Page, action: str, size: float, turn: float = 0, **more: object) -> dict[str, Any]:
    """A circle of 120 points; `size` is its radius as a share of the field's height."""
    left, top, right, bottom = page.view["frame"]["box"]
    centre = complex(left + right, top + bottom) / 2 + 0.2 * (bottom - top) * np.exp(1j * turn)
    ring = centre + size * (bottom - top) * np.exp(2j * np.pi * np.arange(120) / 120)
    path = np.column_stack([ring.real, ring.imag]).round(1).tolist()
    return {"do": "draw", "edit": {"action": action, "paths": [path], **more}}


def orders(page: Page) -> Iterator[tuple[str, dict[str, Any]]]:
    vessel = page.view["frame"]["scene"]["vessels"][0]["at"]
    yield "Retype a vessel", {"do": "pick", "action": "retype", "type": "B3", "vessel": vessel}
    yield "Retype a region", drawn(page, "retype", 0.3, type="B2")
    yield "Paint", drawn(page, "paint", 0.1, type="B3", radius=6)
    yield "Erase", drawn(page, "erase", 0.15, radius=14)
    yield "Mark an artefact", drawn(page, "artefact", 0.1, 2)
    yield "Add an AVA", drawn(page, "add_ava", 0.1, 4)
    yield "Outline the lesion", drawn(page, "outline", 0.5)
    yield "Overrule flatness", {"do": "set", "values": {"flatness": 0}}
    yield "Undo", {"do": "undo"}


def timed(job: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """Milliseconds on the clock, and of CPU time in the server and its client together."""
    clock, cpu = time.perf_counter(), time.process_time()
    job(*arguments)
    return 1000 * (time.perf_counter() - clock), 1000 * (time.process_time() - cpu)


def main() -> None:
    frames = sys.argv[1] if sys.argv[1:] else Path(os.environ["IDPS_DATA"], "ipcl/frames")
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as out:
        run = idps.score(frames, out, reports=False)
        vessels = {f: len(seen.vessels["x"]) for f in run.frames if (seen := f.evidence)}
        busiest = sorted(vessels, key=lambda frame: -vessels[frame])[:EDITED]
        with serve(out) as review:
            page, analyzer = Page(review.url), run.analyzer()
            for frame in busiest:
                times["Scoring a frame, for comparison"].append(
                    timed(analyzer.analyze_frame, frame.path)
                )
                times["Open a frame"].append(timed(page.ask, f"view?frame={frame.key}"))
                for name, order in orders(page):
                    times[name].append(timed(page.change, order))
            for number in range(MANY):
                last = timed(page.change, drawn(page, "paint", 0.02, number, type="B2", radius=3))
                if number >= MANY - EDITED:
                    times[f"Paint, after about {MANY} edits of the frame"].append(last)
    print(f"One lesion of {len(run.frames)} frames; {len(busiest)} edited. The target is 300 ms.\n")
    print("| Step | Median, ms | Slowest, ms | CPU median, ms | CPU slowest, ms |")
    print("|---|--:|--:|--:|--:|")
    for name, taken in times.items():
        cells = (f"{np.median(each):.0f} | {max(each):.0f}" for each in zip(*taken, strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
