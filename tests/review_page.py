"""A user of the review page in Chromium, with the mouse and the keyboard."""

from contextlib import contextmanager

import cv2
import numpy as np
import pytest

import idps
from idps.corrections import Corrections
from idps.review import serve

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

SQUARE = [(200, 180), (440, 180), (440, 380), (200, 380)]


class User:
    """Points are in source pixels, wherever the zoom has put those."""

    def __init__(self, page, out):
        self.page, self.out = page, out

    def open(self, lesion, number=1):
        self.page.locator("#worklist").get_by_text(lesion, exact=True).click()
        expect(self.page.locator("#title")).to_have_text(lesion)
        tile = self.page.locator("#strip .tile").nth(number - 1)
        tile.click()
        self.wait_for(tile.get_attribute("data-frame"))

    def wait_for(self, key):
        self.key = key
        expect(self.page.locator("#pointer")).to_have_attribute("data-frame", key)

    def settle(self):
        expect(self.page.locator("#saved")).not_to_have_class("busy")
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def on_screen(self, x, y):
        self.settle()
        canvas = self.page.locator("#pointer")
        box, view = canvas.bounding_box(), canvas.evaluate("(node) => ({...node.dataset})")
        zoom = float(view["zoom"])
        return box["x"] + float(view["x"]) + zoom * x, box["y"] + float(view["y"]) + zoom * y

    def point(self, x, y):
        self.page.mouse.move(*self.on_screen(x, y))

    def click(self, x, y):
        self.page.mouse.click(*self.on_screen(x, y))
        self.settle()

    def drag(self, points, button="left"):
        first, *rest = (self.on_screen(*point) for point in points)
        self.page.mouse.move(*first)
        self.page.mouse.down(button=button)
        for point in rest:
            self.page.mouse.move(*point, steps=2)
        self.page.mouse.up(button=button)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def push(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.settle()

    @property
    def correction(self):
        return Corrections.load(self.out).frames.get(self.key)

    @property
    def frame(self):
        return next(frame for frame in idps.load_run(self.out).frames if frame.key == self.key)

    def longest_vessels(self):
        vessels = self.frame.evidence.vessels
        return [(vessels["x"][n], vessels["y"][n]) for n in np.argsort(-vessels["length_px"])]

    def bare_mucosa(self):
        evidence = self.frame.evidence
        room = cv2.distanceTransform((evidence.labels == 0).view(np.uint8), cv2.DIST_L2, 3)
        return evidence.transform.points_to_source(cv2.minMaxLoc(room)[3])

    def lesions(self):
        return {each.lesion: len(each.frames) for each in idps.load_run(self.out).lesions}


@contextmanager
def at_the_page(page, out, **options):
    with serve(out, **options) as review:
        page.goto(review.url)
        expect(page.locator("#verdict h2")).to_be_visible()
        yield User(page, out)
        page.goto("about:blank")
