"""Fixtures for the app as a user meets it: the real server, offline and with empty caches."""

import os
import shutil
import subprocess
import sys
import time
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
# A first chart costs Chromium about ten CPU seconds, and other tests may be training beside it.
TIMEOUT = 90_000
expect.set_options(timeout=TIMEOUT)


@pytest.fixture(scope="module")
def server(tmp_path_factory, free_port):
    yield from serve(["tweetspan", "app", "--port"], tmp_path_factory.mktemp("user"), free_port)


def serve(command, folder, port):
    """Start from another folder, as a user whose own Streamlit settings are unsafe."""
    (folder / ".streamlit").mkdir()
    (folder / ".streamlit/config.toml").write_text("[browser]\ngatherUsageStats = true\n")
    environment = {**os.environ, "HF_HOME": str(folder), "STREAMLIT_SERVER_HEADLESS": "true"}
    environment["TWEETSPAN_HOME"] = str(folder / "home")
    with subprocess.Popen(
        [sys.executable, "-m", *command, str(port)], cwd=folder, env=environment
    ) as process:
        try:
            deadline = time.monotonic() + 60
            while not listening(process):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            yield process, port
        finally:
            process.kill()


def listening(process):
    return {
        c.laddr.ip for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"
    }


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-quic", "--disable-gpu", "--disable-software-rasterizer"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def page(browser, server):
    with browser.new_context(
        base_url=f"http://127.0.0.1:{server[1]}", viewport={"width": 1440, "height": 1300}
    ) as context:
        context.set_default_timeout(TIMEOUT)
        page, hosts = context.new_page(), set()
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
        expect(page.get_by_test_id("stException")).to_have_count(0)
        assert hosts - {None} == {"127.0.0.1"}


def settle(page):
    """Until the page has stopped redrawing."""
    for _ in range(2):
        page.wait_for_timeout(300)
        expect(page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "notRunning"
        )


def uploaders(page):
    """Once all are drawn. They appear one by one, so the first to show may not stay the first."""
    settle(page)
    found = page.get_by_test_id("stMain").locator("input[type=file]")
    found.first.wait_for(state="attached")
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    return found


def click_bar(page, chart, index=0):
    """Plotly takes clicks on a layer above its bars."""
    settle(page)
    bar = page.locator(f"[class*=st-key-{chart}-] .bars .point").nth(index)
    bar.hover(force=True)
    page.wait_for_timeout(200)
    bar.click(force=True)


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label, exact=True)
    box.scroll_into_view_if_needed()  # first, as scrolling closes its list
    settle(page)
    box.click()
    page.get_by_role("option", name=option).first.click()
