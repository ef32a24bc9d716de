"""Freeze-to-screen latency and frame rate at 1080p.

    python -m benchmarks.live [DATA] [--freezes N]

The clip is made from the real frames in DATA, or else IDPS_DATA, or else simulated ones. The page
runs in headless Chromium on the same cores. Run it on an idle machine.
"""

import argparse
import os
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import idps
from benchmarks.measuring import print_table
from idps.base.startup import one_thread_per_worker
from idps.inputs import read_image
from idps.simulator import simulate
from tests.browser import open_page
from tests.clips import RATE, examination, freeze_times, on_screen, with_overlays, write_clip

LIVE_FRAMES, FROZEN_FRAMES = 20, 20

# A result counts as shown after the first paint that follows the decoding of its picture.
NOTE_TIMES = """() => {
  window.seen = { frames: [], results: {} };
  const canvas = document.querySelector("canvas");
  new MutationObserver(() => seen.frames.push([+canvas.dataset.frame, Date.now()]))
    .observe(canvas, { attributeFilter: ["data-frame"] });
  new MutationObserver(async () => {
    const number = document.getElementById("verdict")?.dataset.freeze;
    if (!number) return;
    await document.querySelector("#evidence img").decode().catch(() => {});
    requestAnimationFrame(() => setTimeout(() => (seen.results[number] ??= Date.now())));
  }).observe(document.getElementById("scene"), { childList: true });
}"""


def make_clip(path: Path, data: str | None, count: int) -> Path:
    if data:
        files = sorted(Path(data, "ipcl", "frames").glob("*.jpg"))[:count]
        images = [read_image(file) for file in files]
    else:
        images = [simulate(seed).picture for seed in range(count)]
    screens = map(on_screen, images)
    frames = examination(screens, live_frames=LIVE_FRAMES, frozen_frames=FROZEN_FRAMES)
    return write_clip(path, with_overlays(frames), options={"preset": "superfast"})


def on_the_page(clip: Path, count: int, analyzer: idps.Analyzer) -> list[tuple[str, str]]:
    addresses: queue.Queue[str] = queue.Queue()
    opened = threading.Event()

    def announce(url: str) -> None:
        addresses.put(url)
        opened.wait()

    with open_page(width=1920, height=1080) as page, ThreadPoolExecutor(1) as pool:
        watch = pool.submit(idps.watch, clip, analyzer=analyzer, on_page=announce)
        page.goto(addresses.get(timeout=120))
        page.evaluate(NOTE_TIMES)
        page.wait_for_timeout(1000)
        cpu = time.process_time()
        zero = time.time()  # The first frame is due just after this.
        opened.set()
        watched = watch.result()
        cpu = time.process_time() - cpu
        seen = page.evaluate("seen")

    times = freeze_times(count, live_frames=LIVE_FRAMES, frozen_frames=FROZEN_FRAMES)
    starts = np.array([start for start, _ in times])
    latencies = []
    for freeze in watched.freezes:
        start = starts[np.abs(starts - freeze.time_s).argmin()]
        latencies.append(seen["results"].get(str(freeze.number), np.inf) - 1000 * (zero + start))
    index, drawn_ms = np.array(seen["frames"]).T
    lags = drawn_ms - 1000 * (zero + index / RATE)
    return [
        ("Freezes found", f"{len(watched.freezes)} of {count}"),
        ("Freeze's first frame to its result on screen", _spread(latencies)),
        ("Frames drawn a second", f"{RATE * len(index) / watched.frames:.1f} of {RATE}"),
        ("A frame's due time to its drawing", _spread(lags)),
        ("Cores used by idps", f"{cpu * RATE / watched.frames:.2f}"),
    ]


def to_a_video(clip: Path, analyzer: idps.Analyzer) -> tuple[str, str]:
    start = time.perf_counter()
    frames = idps.watch(clip, clip.with_name("annotated.mp4"), analyzer=analyzer).frames
    return "Frames a second from a file to a video", f"{frames / (time.perf_counter() - start):.0f}"


def _spread(milliseconds: list[float] | np.ndarray) -> str:
    return f"median {np.median(milliseconds):.0f} ms, longest {np.max(milliseconds):.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default=os.environ.get("IDPS_DATA"))
    parser.add_argument("--freezes", type=int, default=8)
    arguments = parser.parse_args()
    one_thread_per_worker()
    analyzer = idps.Analyzer()
    with TemporaryDirectory() as folder:
        clip = make_clip(Path(folder, "clip.mp4"), arguments.data, arguments.freezes)
        rows = [*on_the_page(clip, arguments.freezes, analyzer), to_a_video(clip, analyzer)]
    kind = "real" if arguments.data else "simulated"
    print_table(f"1080p H.264 at {RATE} frames/s, from {kind} frames", ("What", "Measured"), rows)


if __name__ == "__main__":
    main()
