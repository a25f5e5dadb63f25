"""`tweetspan app`."""

import socket
import threading
from contextlib import suppress
from typing import Annotated

import typer

from tweetspan.errors import TweetspanError
from tweetspan.store.home import BUNDLE


def app(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 8501, or the next that is free.")
    ] = None,
) -> None:
    """Open the app in a browser. It listens on this machine only."""
    if port is not None:
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            raise TweetspanError(
                f"Port {port} is in use or not allowed. Choose another with --port."
            ) from None
    from streamlit.web.cli import main

    threading.Thread(target=_load_default_model).start()
    # Streamlit reads .streamlit/config.toml beside the script, and that outranks the user's own.
    options = [] if port is None else [f"--server.port={port}"]
    main(["run", str(BUNDLE / "app.py"), *options], prog_name="streamlit")


def _load_default_model() -> None:
    """While the server and the browser start. Its imports stay loaded."""
    with suppress(Exception):  # the first page meets the same error, and shows it
        from tweetspan import pipeline
        from tweetspan.jobs import job

        job.keep_to_spare_core()
        pipeline.load("fast")
