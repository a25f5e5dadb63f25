"""The app as a user meets it: the real server, in Chromium."""

import http.client
import re
import socket
from urllib.parse import quote

import pytest
from browsing import choose, listening, serve
from playwright.sync_api import expect

from tweetspan.store.home import BUNDLE, shipped


def span(page):
    return page.get_by_test_id("answer").locator("mark")


def test_it_opens_answered_and_follows_typing(page):
    page.goto("/")
    expect(span(page)).to_contain_text("awful")
    page.get_by_role("textbox", name="Tweet").fill(
        "we saw a wonderful concert in the park on Friday"
    )
    expect(span(page)).to_have_text("wonderful")
    expect(page.get_by_test_id("answer")).to_contain_text("Positive")
    expect(page.get_by_test_id("alternatives").locator(".ts-row")).to_have_count(4)
    expect(page.get_by_test_id("others").locator("mark")).to_have_count(2)


def test_another_language_gets_a_message_and_no_answer(page):
    page.goto(f"/?text={quote('今日は最悪だった')}")
    expect(page.get_by_text("This text is not English")).to_be_visible()
    expect(page.get_by_test_id("answer")).to_have_count(0)


def test_the_url_reproduces_the_view(page):
    page.goto("/")
    page.get_by_role("textbox", name="Tweet").fill(
        " so  the food was lovely but the staff were rude"
    )
    expect(page.get_by_test_id("answer")).to_contain_text("the staff")
    page.get_by_role("radio", name="positive").click()
    expect(page.get_by_test_id("answer")).to_contain_text("as you chose")
    page.get_by_role("radio", name="kaggle").click()
    expect(span(page)).to_have_text("s lovely")
    other = page.context.new_page()
    other.goto(page.url)
    expect(span(other)).to_have_text("s lovely")


def test_examples_fill_the_box(page):
    page.goto("/")
    page.get_by_role("combobox", name="Examples").click()
    page.get_by_role("option", name="Emoji").click()
    expect(span(page)).to_contain_text(re.compile("😍|🎉"))
    assert "tickets" in page.url


@pytest.mark.parametrize(
    "text", ["$5 or $6 **no** :smile: `x` :blue[y]", "meh<!-- <i>so</i> <img src=x> &amp;"]
)
def test_text_is_shown_as_typed(page, text):
    page.goto(f"/?sentiment=negative&text={quote(text)}")
    expect(page.get_by_test_id("answer").locator(".ts-text")).to_have_text(text)
    expect(page.get_by_test_id("others").locator(".ts-text")).to_have_text([text] * 2)
    expect(page.locator(".ts-text :not(mark)")).to_have_count(0)


def test_blank_and_overlong_texts_get_a_message(page):
    page.goto("/?text=%20%20")
    expect(page.get_by_test_id("stAlert")).to_contain_text("Type a tweet")
    page.get_by_role("textbox", name="Tweet").fill("a" * 25_001)
    expect(page.get_by_test_id("stAlert")).to_contain_text("the limit is 25,000")


def test_a_link_can_name_only_a_listed_model(page):
    page.goto("/?model=..%2Fartifacts%2Ffast&sentiment=cross")
    expect(span(page)).to_contain_text("awful")
    expect(page.get_by_role("combobox", name="Model")).to_have_value("fast")


@pytest.mark.skipif("ensemble" not in shipped(), reason="no ensemble is shipped")
def test_a_link_starts_no_download_and_a_failed_one_names_fast(page):
    page.goto("/?model=ensemble")
    expect(page.get_by_test_id("stAlert")).to_contain_text("needs a download")
    page.get_by_role("button", name="Download").click()
    expect(page.get_by_test_id("stAlert").last).to_contain_text("use 'fast', which works offline")


def test_train_from_the_sidebar_reload_and_predict_with_it(page):
    page.goto("/")
    page.get_by_role("button", name="Train", exact=False).last.dblclick()
    expect(page.get_by_role("button", name="Cancel")).to_have_count(1)
    page.goto("/runs")
    page.get_by_role("button", name="Predict with it").wait_for(timeout=180_000)
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    name = page.get_by_role("combobox", name="Run").input_value()
    assert name.startswith("fast-smoke-")

    page.get_by_role("button", name="Analyse this run").click()
    expect(page.get_by_text("Where the points go", exact=True)).to_be_visible()
    expect(page.get_by_role("combobox", name="Model")).to_have_value(name)
    expect(page.get_by_text("rows that the model trained on")).to_be_visible()
    page.get_by_role("link", name="Runs").click()
    page.get_by_role("button", name="Predict with it").click()
    expect(span(page)).to_contain_text("awful")
    expect(page.get_by_role("combobox", name="Model")).to_have_value(name)

    page.get_by_role("link", name="Runs").click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_test_id("stAlert")).to_contain_text("No runs yet")  # so there was only one


def test_a_laptop_shows_train_and_an_upload_outlives_the_page(page, train_csv):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto("/")
    expect(page.get_by_role("button", name="Train").last).to_be_in_viewport(ratio=1)
    choose(page, "Data", "Upload a file")
    page.locator("input[type=file]").set_input_files(train_csv)
    expect(page.get_by_role("combobox", name="Data")).to_have_value("train.csv")
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    expect(page.get_by_role("combobox", name="Data")).to_have_value("train.csv")


def test_the_data_page_keeps_a_copy_and_explains_a_failed_download(page, train_csv):
    page.goto("/data")
    page.get_by_role("button", name="Download train.csv").click()
    expect(page.get_by_test_id("stAlert")).to_contain_text("Get it from Kaggle")
    page.locator("input[type=file]").first.set_input_files(train_csv)
    page.get_by_role("button", name="Keep this upload").click()
    expect(page.get_by_test_id("stAlert")).to_contain_text("240 labelled tweets are ready")


def handshake(port, host):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    headers = {
        "Host": host,
        "Origin": f"http://{host}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
    }
    headers |= {"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "dHdlZXRzcGFuLXRlc3RzIQ=="}
    connection.request("GET", "/_stcore/stream", headers=headers)
    return connection.getresponse().status


@pytest.mark.parametrize(
    "command",
    [["tweetspan", "app", "--port"], ["streamlit", "run", BUNDLE / "app.py", "--server.port"]],
)
def test_however_it_is_launched_it_is_private(tmp_path, command):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        free = probe.getsockname()[1]
    for process, port in serve(command, tmp_path, free):
        assert listening(process) == {"127.0.0.1"}
        assert (
            handshake(port, f"localhost:{port}"),
            handshake(port, f"rebound.example:{port}"),
        ) == (101, 403)
