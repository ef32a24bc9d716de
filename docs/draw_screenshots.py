"""Take the manual's screenshots, from the demo's simulated frames. Needs Chromium."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

import idps
from idps.base import LocalServer
from idps.batch.demo import run_demo
from idps.inputs.video import Frame
from idps.live import live_page
from idps.live.cards import Card, page_images
from idps.live.display_state import DisplayState, Signal
from idps.review import serve

FOLDER = Path(__file__).with_name("pictures")
MAX_BYTES = 150_000
SHOWN = "simulated-B3"


def save(page: Page, name: str) -> None:
    """Save what the page shows, at the best quality that fits."""
    image, path = Image.open(io.BytesIO(page.screenshot())).convert("RGB"), FOLDER / f"{name}.jpg"
    for quality in range(88, 0, -4):
        image.save(path, quality=quality, optimize=True, progressive=True)
        if path.stat().st_size < MAX_BYTES:
            return


def report(page: Page, run: idps.Run) -> None:
    page.goto((run.out / run.reports[SHOWN]).as_uri())
    bottom = page.locator(".close-up").first.evaluate(
        "(node) => node.getBoundingClientRect().bottom"
    )
    page.set_viewport_size({"width": 1280, "height": round(bottom) + 12})
    save(page, "report")


def review(page: Page, run: idps.Run) -> None:
    page.set_viewport_size({"width": 1366, "height": 768})
    with serve(run.out) as served:
        page.goto(served.url)
        page.locator("#worklist").get_by_text(SHOWN).click()
        page.wait_for_selector(f"#title:text('{SHOWN}')")
        key = page.get_attribute("#strip [aria-current=true]", "data-frame")
        page.wait_for_selector(f"#pointer[data-frame='{key}']")
        page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth)")
        save(page, "review")


def live(page: Page, run: idps.Run) -> None:
    """Show the first frame of each lesion as a freeze, and `SHOWN` last."""
    display, analyzer = DisplayState(float), run.analyzer()
    display.set_signal(Signal.LIVE)
    for number, lesion in enumerate(sorted(run.lesions, key=lambda each: each.lesion == SHOWN), 1):
        frame = lesion.frames[0]
        rgb, result = frame.load_image(), analyzer.analyze_lesion([frame])
        display.begin_freeze(number)
        display.post(
            Card(number=number, time_s=17 * number, result=result, **page_images(frame, rgb))
        )
    screen = live_page.Page(display, run.model)
    screen.put(Frame.from_rgb(0, 0, rgb))
    page.set_viewport_size({"width": 1280, "height": 720})
    with LocalServer(screen.app) as server:
        page.goto(server.url)
        page.wait_for_selector("canvas[data-frame]")
        page.wait_for_selector("#evidence img")
        save(page, "live")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        demo = run_demo(folder)
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.set_default_timeout(120_000)
        for take in (report, review, live):
            take(tab, demo)
