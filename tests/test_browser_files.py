"""The analyst's pages and the lab, in Chromium."""

import io
from dataclasses import asdict
from pathlib import Path

import openpyxl
import psutil
import pytest
from browsing import choose, click_bar, settle, uploaders
from playwright.sync_api import expect

from tweetspan import recipes
from tweetspan.jobs import job
from tweetspan.store import claims, runs
from tweetspan.tables import exports
from tweetspan.training.progress import Step

REVIEWS = [
    ["0012", "=my suitcase is lost, terrible <b>service</b>", 1, "01/02/2026"],
    ["2", "they dented the suitcase, awful", 2, "02/02/2026"],
    ["3", "still no suitcase and I hate it", 1, "02/02/2026"],
    ["4", "the crew were wonderful", 5, "03/02/2026"],
    ["5", "", 3, "03/02/2026"],
]


def click_cell(page, row, column):
    settle(page)
    cell = (
        page.locator("[class*=st-key-grid-] .trace.scatter").nth(row).locator(".point").nth(column)
    )
    cell.hover(force=True)
    page.wait_for_timeout(200)
    cell.click(force=True)


def test_a_number_opens_its_tweets_and_a_filter_survives_a_reload(page):
    page.goto("/themes?file=sample&view=Compare")
    page.get_by_role("button", name="topic").click(timeout=120_000)  # the first load is cold
    click_cell(page, 0, 0)
    expect(page.get_by_role("heading", name="21 negative tweets")).to_be_visible()
    page.get_by_role("button", name="Show all").click()
    page.get_by_role("button", name="Filter").click()
    choose(page, "Columns", "topic")
    page.keyboard.press("Tab")
    choose(page, "topic", "bank")
    expect(page.get_by_text("12 negative tweets")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="12 negative tweets")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    assert "topic is bank" in download.value.path().read_text("utf-8")


def test_edits_are_kept_and_can_be_undone(page):
    page.goto("/themes?file=sample")
    click_bar(page, "themes")
    page.get_by_text("Edit the themes").click()
    for name in "First", "*Mine* <b>$1":
        settle(page)
        page.get_by_role("textbox", name="New name").fill(name)
        page.get_by_role("button", name="Rename").click()
        expect(page.locator("[class*=st-key-themes-]").first).to_contain_text(name)
    heading = page.get_by_role("heading", name="negative tweets")
    settle(page)
    count = int(heading.inner_text().split()[0])
    for fewer in 1, 2:
        page.locator("[class*=st-key-move-] button:visible").first.click()
        page.get_by_role("menuitem", name="Other").click()
        expect(heading).to_have_text(f"{count - fewer} negative tweets")
        settle(page)
    page.get_by_role("button", name="Undo").click()
    expect(heading).to_have_text(f"{count - 1} negative tweets")
    page.reload()
    expect(heading).to_have_text(f"{count - 1} negative tweets")
    expect(page.locator("[class*=st-key-themes-]").first).to_contain_text("*Mine* <b>$1")


def test_old_links_open_phrases_and_a_deleted_file_is_not_replaced(page):
    page.goto("/phrases?file=sample&topics=on+hold")
    expect(page.get_by_role("radio", name="Phrases")).to_be_checked()
    expect(page.locator(".ts-text u").first).to_have_text("on hold")
    page.goto("/themes?file=extract-00000000")
    expect(page.get_by_test_id("stAlert")).to_contain_text("was deleted")
    expect(page.locator(".ts-text")).to_have_count(0)


def test_upload_an_xlsx_click_a_phrase_and_download(page, tmp_path):
    exports.write(
        path := tmp_path / "reviews.v1.2.xlsx", ["id", "Review", "Stars", "date"], REVIEWS
    )
    page.goto("/tweets")
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_role("combobox", name="Text", exact=True)).to_have_value("Review")
    choose(page, "Sentiment", "Stars")
    expect(page.get_by_role("combobox", name="5", exact=True)).to_have_value("positive")
    expect(page.get_by_test_id("tweets")).to_contain_text("empty")
    page.get_by_role("button", name="Find the spans in 5 rows").click()
    expect(page.get_by_role("heading", name="Your files")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="See its themes").click()

    page.get_by_role("radio", name="Phrases").click()
    expect(page.get_by_text("4 done, 1 empty")).to_be_visible()
    click_bar(page, "phrases")
    expect(page.get_by_text("with “suitcase”")).to_be_visible()
    settle(page)
    assert set(page.locator(".ts-text").all_inner_texts()) == {r[1] for r in REVIEWS[:3]}
    with page.expect_download() as download:
        page.get_by_role("button", name="Excel").click()
    assert download.value.suggested_filename == "reviews.v1.2-spans.xlsx"
    download.value.save_as(out := tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(out).active
    rows = list(sheet.iter_rows(min_row=2))
    assert [cell.value for cell in rows[0][:4]] == REVIEWS[0] and rows[0][1].data_type == "s"
    status = [cell.value for cell in sheet[1]].index("span_status")
    assert [row[status].value for row in rows] == ["done"] * 4 + ["empty"]

    page.get_by_role("radio", name="Over time").click()
    settle(page)
    page.get_by_role("radio", name="Day first").click()
    settle(page)
    page.reload()
    expect(page.locator("[class*=st-key-lines]")).to_contain_text("2026-02-03")


def test_a_bad_upload_gets_one_line(page):
    page.goto("/tweets")
    page.locator("input[type=file]").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": b'text\n"cut of'}
    )
    expect(page.get_by_test_id("stAlert")).to_contain_text("the file is cut off")


def upload(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    uploaders(page).last.set_input_files(file)


def test_messages_name_the_controls_that_answer_them(page):
    page.goto("/tweets")
    upload(page, "a.csv", "Пётр said it was awful\nwhat a lovely day\n".encode("cp1251") + b"\x81")
    expect(page.get_by_test_id("stAlert")).to_contain_text("Choose its “Encoding”")
    choose(page, "Encoding", "Windows-1251")
    expect(page.get_by_test_id("stAlert")).to_contain_text("under “The first row holds”")
    choose(page, "The first row holds", "Data")
    expect(page.get_by_text("3 rows, read as Windows-1251")).to_be_visible()
    expect(page.get_by_test_id("tweets").first).to_contain_text("Пётр said")


def test_a_workbook_opens_on_the_sheet_with_the_texts(page):
    book = openpyxl.Workbook()
    book.active.append(["About this report"])
    sheet = book.create_sheet("Mentions")
    for row in ["*May* $1 $2"], ["id", "text"], [1, "so lovely"]:
        sheet.append(row)
    book.save(buffer := io.BytesIO())
    page.goto("/tweets")
    upload(page, "a.xlsx", buffer.getvalue())
    expect(page.get_by_role("combobox", name="Sheet")).to_have_value("Mentions")
    expect(page.get_by_text("The first is '*May* $1 $2'")).to_be_visible()


def test_a_labelled_set_is_kept_with_its_columns(page):
    page.goto("/data")
    upload(page, "own.csv", b"text,why,sentiment\nwhat a bad day,bad,negative\n")
    expect(page.get_by_text("With no spans")).to_be_visible()
    choose(page, "Span", "why")
    page.get_by_role("button", name="Keep these 1 labelled rows").click()
    page.get_by_role("button", name="Analyse own.csv").click()
    expect(page.get_by_role("button", name="Evaluate 1 rows")).to_be_visible()


@pytest.mark.parametrize("step", ["Tensors", "Ladder", "Experiments", "Inside", "Transfer"])
def test_every_step_of_the_lab_works_before_anything_is_trained(page, step):
    page.goto(f"/lab?step={step}")
    expect(page.get_by_role("radio", name=step)).to_be_checked()
    expect(page.get_by_text("Try this.")).to_be_visible()
    settle(page)
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)


def test_train_a_language_model_and_generate_from_it(page):
    page.goto("/lab?step=Ladder&rung=6")
    page.get_by_role("button", name="Train model 6").click()
    page.get_by_role("button", name="Look inside it").click(timeout=120_000)
    expect(page.get_by_role("combobox", name="Language model")).to_have_value("Yours: Model 6")
    page.get_by_role("textbox", name="Beginning").fill(
        "six thousand one . banana six thousand two . six"
    )
    expect(page.get_by_text("and so skips: banana")).to_be_visible()
    expect(page.get_by_test_id("generated")).to_contain_text("two . six thousand")


def test_labels_0_and_1_are_asked_about(page):
    page.goto("/tweets")
    rows = b"text,label\nmy bag is lost again,0\nthe crew were wonderful,1\n"
    page.locator("input[type=file]").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": rows}
    )
    for label in "01":
        expect(page.get_by_role("combobox", name=label, exact=True)).to_have_value("")
    expect(page.get_by_test_id("stAlert")).to_contain_text("No label has a meaning yet")
    choose(page, "0", "negative")
    choose(page, "1", "positive")
    expect(page.get_by_role("button", name="Find the spans in 2 rows")).to_be_visible()
    choose(page, "Id", "text")
    expect(page.get_by_test_id("stAlert")).to_contain_text("cannot be both the text and the id")


def test_runs_keeps_its_choices_as_runs_grow_and_says_what_delete_did(page, server):
    home = Path(psutil.Process(server[0].pid).environ()["TWEETSPAN_HOME"])

    def add(name, *stages):
        (folder := home / "runs" / name).mkdir(parents=True, exist_ok=True)
        job.Job(folder).write(job.State(status="cancelled", queued=ord(name)))
        (folder / runs.RUN).write_text(runs.Run(recipe=recipe, hashes={"data": name}).to_json())
        for stage in stages:
            runs.log_step(folder, stage, asdict(Step(1, 2, 0.1, {"span": 1.0})))
        return folder

    recipe = recipes.load("fast", "smoke")
    folders = [add(name, "reader-main", "stacker-rnn") for name in "abc"]
    page.goto("/runs?run=a")
    page.get_by_role("radio", name="stacker").click()
    settle(page)
    add("a", "reranker-judge")
    page.get_by_role("radio", name="cpu").click()  # any redraw
    expect(page.get_by_role("radio", name="reranker")).to_be_visible()
    expect(page.get_by_role("radio", name="stacker")).to_be_checked()

    page.get_by_role("radio", name="Compare").click()
    choose(page, "With", "b")
    settle(page)
    add("d", "reader-main")
    page.get_by_role("radio", name="smoke").click()
    settle(page)
    expect(page.get_by_role("combobox", name="With")).to_have_value("b")

    claims.add(folders[0], [stage := home / "stages" / f"reader-{'0' * 16}"])
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("stages that no other run uses")
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("Deleted a. Removed 1 stage")).to_be_visible()
    assert not stage.exists()
