"""Take the docs' screenshots from a running app with an empty TWEETSPAN_HOME and the ensemble.

python docs/screenshots.py http://127.0.0.1:8501
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tweetspan.spans.shift import cuts_a_word
from tweetspan.tables import datasets, labelled

# The first row whose label slid into a word, where readers and stackers differ most.
SLID = next(
    number
    for number, tweet in enumerate(labelled.read(datasets.SAMPLE).tweets, 1)
    if cuts_a_word(tweet.text, tweet.span[0])
)
IMAGES = Path(__file__).with_name("images")
VIEWS = {
    "home": (
        "?text=Lovely+coffee+and+friendly+staff,+but+the+wait+was+just+awful",
        1100,
    ),
    "themes": ("themes", 1200),
    "errors": ("errors?model=ensemble&kind=too+long", 1200),
    "heatmaps": (f"heatmaps?model=ensemble&answer=kaggle&row={SLID}", 1300),
    "candidates": (f"candidates?model=ensemble&row={SLID}", 1100),
    "reranker": (f"reranker?model=ensemble&row={SLID}", 1100),
    "attributions": (f"attributions?row={SLID}", 1000),
    "lab": ("lab?step=Ladder&rung=7", 1200),
}

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for name, (view, height) in VIEWS.items():
        page = browser.new_page(viewport={"width": 1440, "height": height})
        page.goto(f"{sys.argv[1]}/{view}")
        page.locator(".js-plotly-plot, [data-testid=others]").first.wait_for(timeout=120_000)
        page.locator("[data-test-script-state=notRunning]").wait_for(timeout=120_000)
        page.wait_for_timeout(1500)
        page.screenshot(path=IMAGES / f"{name}.png")
