"""A real browser for the tests of local pages."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest


@contextmanager
def open_page(*, width=1600, height=900, expected_errors=()):
    """A Playwright page in headless Chromium. The test is skipped without either.

    On leaving, it fails if the page threw, logged an error that holds none of `expected_errors`,
    or asked for anything beyond loopback. Chromium resolves no names, so nothing can get there.
    """
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    faults = []

    def check_message(message):
        if message.type == "error" and not any(text in message.text for text in expected_errors):
            faults.append(f"{message.text} ({message.location['url']})")

    def check_request(request):
        address = urlsplit(request.url)
        if address.scheme not in ("data", "blob", "file") and address.hostname != "127.0.0.1":
            faults.append(f"asked for {request.url}")

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=chromium,
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"],
        )
        try:
            page = browser.new_page(viewport={"width": width, "height": height})
            page.on("console", check_message)
            page.on("request", check_request)
            page.on("pageerror", lambda error: faults.append(str(error)))
            yield page
        finally:
            browser.close()
    assert not faults, faults
