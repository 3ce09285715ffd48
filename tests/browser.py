"""Pages in headless Chromium, which is the system's own. Mark every test that uses it as slow."""

import os
import shutil

import pytest

LAPTOP = (1366, 768)
PHONE = (390, 844)
_PATIENCE_MS = 20_000


@pytest.fixture(scope="module")
def chromium():
    """The browser. Only CI must have it."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        if os.environ.get("CI"):
            pytest.fail("Chromium is missing, and CI must not skip the tests that need it")
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    # Playwright keeps an event loop running in this thread, so it must not outlive the module.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    """Open an HTML file, as in ``open_page(path, PHONE)``, and return Playwright's page.

    The test fails if the page logs an error, throws one, opens a dialog or asks for anything but
    its own file. Such a request is stopped before it leaves the browser.
    """
    contexts, complaints = [], []

    def open_file(path, size=LAPTOP):
        address = path.resolve().as_uri()

        def on_request(route):
            if route.request.url == address:
                route.continue_()
            else:
                complaints.append(f"request: {route.request.url}")
                route.abort()

        def on_message(message):
            if message.type == "error":
                complaints.append(f"console: {message.text}")

        def on_dialog(dialog):
            complaints.append(f"dialog: {dialog.message}")
            dialog.dismiss()

        width, height = size
        context = chromium.new_context(viewport={"width": width, "height": height}, offline=True)
        contexts.append(context)
        context.set_default_timeout(_PATIENCE_MS)
        context.route("**/*", on_request)
        page = context.new_page()
        page.on("console", on_message)
        page.on("dialog", on_dialog)
        page.on("pageerror", lambda error: complaints.append(f"thrown: {error.stack or error}"))
        page.goto(address)
        return page

    yield open_file
    for context in contexts:
        context.close()
    if complaints:
        pytest.fail("\n".join(complaints))
