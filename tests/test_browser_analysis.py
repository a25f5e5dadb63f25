"""The five analysis pages, in Chromium."""

import re
from urllib.parse import quote

import pytest
from browsing import choose, click_bar, settle
from playwright.sync_api import expect

from tweetspan.tables import datasets, labelled, submissions

PAGES = {
    "errors": "Where the points go",
    "heatmaps": "Start x end",
    "candidates": "Misranked, or never proposed?",
    "reranker": "The whole set",
    "attributions": "Deletion test",
}
AWKWARD = "ugh<!-- $4 or $5 **** :fire: `a` :red[b] <b>late</b> <a href='x'>hm</a> %{x} :("


def tweet(page):
    return page.get_by_test_id("answer").locator(".ts-text")


def arrived(page, name):
    expect(page.get_by_role("heading", name=PAGES[name], exact=True)).to_be_visible()
    settle(page)


@pytest.mark.parametrize("name", PAGES)
def test_a_cold_link_opens_each_page_with_its_text_as_typed(page, name):
    page.goto(f"/{name}?on=typed&sentiment=negative&text={quote(AWKWARD)}")
    arrived(page, name)
    expect(tweet(page)).to_have_text(AWKWARD)
    expect(page.get_by_role("link", name="Runs")).to_be_visible()
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    expect(page.locator(".ts-text b, .ts-text a, .js-plotly-plot text a, .katex")).to_have_count(0)
    if name == "heatmaps":
        ticks = page.locator(".st-key-Start .xaxislayer-above > g").all_text_contents()
        assert "".join(ticks) == AWKWARD.replace(" ", "·")


def test_from_an_error_kind_to_its_attributions(page):
    page.goto("/errors")
    arrived(page, "errors")
    click_bar(page, "kinds")
    expect(page.get_by_role("combobox", name="Kind")).not_to_have_value("")
    settle(page)
    row = page.locator(".ts-row").nth(1)
    expect(row).to_contain_text(page.get_by_role("combobox", name="Kind").input_value())
    text = row.locator(".ts-text").text_content()
    page.get_by_role("button", name="Inspect", exact=True).nth(1).click()
    expect(tweet(page)).to_have_text(text)

    choose(page, "Sort", "best first")  # the selection is a tweet, not a place in the list
    page.get_by_role("textbox", name="Search").fill("(.*")
    expect(page.get_by_text(re.compile(r"^0 of \d+ rows$"))).to_be_visible()
    expect(tweet(page)).to_have_text(text)

    page.get_by_role("radio", name="kaggle").click()
    settle(page)
    for name in list(PAGES)[1:]:
        page.get_by_role("link", name=name.capitalize()).last.click()
        arrived(page, name)
        expect(tweet(page)).to_have_text(text)
        expect(page.get_by_test_id("answer")).to_contain_text("kaggle answer")
    other = page.context.new_page()
    other.goto(page.url)
    expect(tweet(other)).to_have_text(text)


def test_a_typed_tweet_follows_from_home_and_a_repeated_word_gets_its_own_column(page):
    page.goto("/?text=no+no+no+way&sentiment=negative")
    settle(page)
    page.get_by_role("button", name="Heatmaps").click()
    arrived(page, "heatmaps")
    expect(page.locator(".st-key-pairs .xtick").filter(has_text=re.compile("."))).to_have_text(
        ["no", "no", "no", "way"]
    )
    page.goto("/")
    page.get_by_role("textbox", name="Tweet").fill("such a rotten day")
    expect(tweet(page)).to_have_text("such a rotten day")
    page.get_by_role("link", name="Reranker").click()
    arrived(page, "reranker")
    expect(tweet(page)).to_have_text("such a rotten day")


def test_the_ensembles_stored_predictions_need_no_backbone(page):
    page.goto("/reranker?formula=4th+place")
    page.get_by_role("button", name="Switch to the ensemble").click()
    expect(page.locator(".st-key-parts").first).to_contain_text("Judge's verdict")
    settle(page)
    after = page.get_by_test_id("stMetricValue").nth(1)
    before = after.text_content()
    page.get_by_role("slider", name="Span head's probability").press("Home")
    expect(after).not_to_have_text(before)
    page.goto("/errors?model=ensemble&tab=Compare")
    expect(page.get_by_text("The paired difference is")).to_be_visible()


def correct(page, first, last):
    """By the words' places in the text."""
    settle(page)
    editor = page.get_by_test_id("editor")
    editor.locator(f"[data-word='{first}']").click()
    editor.locator(f"[data-word='{last}']").click(modifiers=["Shift"])
    editor.get_by_role("button", name="Save").click()
    expect(editor).to_contain_text("Your correction")
    expect(editor.get_by_role("status")).to_be_empty()


def test_slices_faults_and_notes(page):
    page.goto("/errors?tab=Slices&row=2")
    click_bar(page, "slices", 1)
    expect(page.get_by_role("combobox", name="Slice", exact=True)).to_have_value("6-11 words")
    page.get_by_role("radio", name="Label faults").click()
    expect(page.get_by_text("suspected label faults")).to_be_visible()
    correct(page, 0, 1)
    page.reload()
    expect(page.get_by_test_id("editor").locator("mark")).to_have_text("the lag")
    with page.expect_download() as download:
        page.get_by_role("button", name="Excel").click()
    assert labelled.read(download.value.path()).tweets[1].span == (0, 7)
    page.get_by_role("button", name="Edit the text").click()
    page.get_by_role("textbox", name="Tweet").fill("the lag tonight is dreadful")
    expect(tweet(page).locator("mark")).to_contain_text("dreadful")


def test_a_labelled_upload_is_evaluated_as_a_job_and_compared_with_a_submission(page, train_csv):
    page.goto("/data")
    page.locator("input[type=file]").nth(1).set_input_files(train_csv)
    page.get_by_role("button", name="Keep these 240 labelled rows").click()
    page.get_by_role("button", name="Analyse train.csv").click()
    expect(page).to_have_url(re.compile(r"errors\?set=train.csv"))
    page.reload()
    page.get_by_role("button", name="Evaluate 240 rows").click()
    expect(page.get_by_text("All: 240 rows")).to_be_visible()
    page.get_by_role("radio", name="Compare").click()
    choose(page, "Compare with", "a Kaggle submission")
    page.locator("input[type=file]").set_input_files(train_csv)
    expect(page.get_by_text("train.csv 1.0000")).to_be_visible()


def test_a_file_of_predictions_is_analysed_as_a_model_is(page, tmp_path):
    rows = labelled.read(datasets.SAMPLE)
    ids, spans = rows.table.column("id"), ["<b>never</b> written", *rows.table.column("span")[1:]]
    submissions.write(wrong := tmp_path / "wrong.csv", ["no such id"], ["sad"])
    submissions.write(mine := tmp_path / "mine.csv", ids[:200], spans[:200])
    page.goto("/errors")
    choose(page, "Predictions of", "Upload a file")
    page.locator("input[type=file]").set_input_files(wrong)
    expect(page.get_by_text("wrong.csv has none of the ids")).to_be_visible()
    page.locator("input[type=file]").set_input_files(mine)
    expect(page.get_by_text("All: 200 rows")).to_be_visible()
    settle(page)
    page.reload()
    # The headline or, if an earlier test has corrected a row, the mean with the file's own labels.
    expect(page.get_by_text("0.995").first).to_be_visible()
    expect(page.get_by_text("The answer: <b>never</b> written")).to_have_count(2)
    views = {"Slices": "worst slices", "Label faults": "0 suspected", "Compare": "mine.csv fixes"}
    for view, words in views.items():
        page.get_by_role("radio", name=view).click()
        expect(page.get_by_text(words)).to_be_visible()
    page.get_by_role("button", name="Remove this file").click()
    expect(page.get_by_text("All: 300 rows")).to_be_visible()


def test_two_tabs_at_once_get_what_each_gets_alone(page):
    texts = [t.text for t in labelled.read(datasets.SAMPLE).tweets[:2]]
    links = [f"/attributions?on=typed&text={quote(text)}" for text in texts]
    tabs = [page.context.new_page() for _ in links]
    for tab, link in zip(tabs, links, strict=True):
        tab.goto(link, wait_until="commit")
    page.goto("/", wait_until="commit")
    together = [tab.get_by_test_id("shaded").inner_html() for tab in tabs]
    expect(tweet(page).locator("mark")).to_contain_text("awful")
    for link, shown in zip(links, together, strict=True):
        page.goto(link)
        assert page.get_by_test_id("shaded").inner_html() == shown


def test_a_phone_in_the_dark_gets_wrapped_axes_and_legible_switches(page):
    text = "the crew were lovely about it, but the food was cold and the seats were awful again"
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.goto(f"/heatmaps?on=typed&sentiment=negative&text={quote(text)}")
    arrived(page, "heatmaps")
    expect(page.locator(".st-key-Start .x4tick").first).to_be_attached()
    first, second = (page.locator(".st-key-Start .xtick").nth(n).bounding_box() for n in (0, 1))
    assert second["x"] - first["x"] > 7
    chosen = page.get_by_role("radio", name="typed").get_by_text("typed")
    expect(chosen).to_have_css("color", "rgb(195, 184, 255)")
    page.goto("/")
    signpost = page.get_by_role("link", name="Analyst")
    assert signpost.bounding_box()["height"] > 40
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


def test_every_save_is_kept(page):
    page.goto("/errors?row=3")
    words = labelled.read(datasets.SAMPLE).tweets[2].text.split()
    note, span = (
        page.get_by_role("textbox", name="Note"),
        page.get_by_test_id("editor").locator("mark"),
    )
    for index, word in enumerate([0, 1, 0, 2]):
        note.fill(f"note {index}")
        note.press("Enter")
        correct(page, word, word)
    page.reload()
    expect(span).to_have_text(words[2])
    page.get_by_role("button", name="Remove the correction").click()
    expect(page.get_by_text("Select the words that were meant")).to_be_visible()
    page.reload()
    expect(note).to_have_value("note 3")
