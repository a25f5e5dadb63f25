"""Check an installed copy: it predicts, and it carries the app with its safe settings."""

import json
import subprocess
import sys
from pathlib import Path

from streamlit.testing.v1 import AppTest

from tweetspan.store.home import BUNDLE

assert BUNDLE.is_relative_to(sys.prefix), BUNDLE
command = [Path(sys.executable).with_name("tweetspan"), "predict", "my day was awful", "--json"]
result = subprocess.run(command, capture_output=True, text=True, check=True)
answer, notes = json.loads(result.stdout), result.stderr.splitlines()
assert answer["sentiment"] == "negative" and "awful" in answer["selected_text"], answer
assert ["3.14" in note for note in notes] == ([True] if sys.version_info >= (3, 15) else []), notes
assert not list(Path.home().iterdir()), list(Path.home().iterdir())

assert (BUNDLE / ".streamlit" / "config.toml").is_file()
page = AppTest.from_file(BUNDLE / "app.py", default_timeout=60).run()
assert not page.exception and not page.error, (page.exception, page.error)
assert any(
    "<mark>awful" in html.proto.body or "awful</mark>" in html.proto.body
    for html in page.get("html")
)
print(f"The installed copy works on Python {sys.version.split()[0]}.")
