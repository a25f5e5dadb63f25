"""Themes: found, given and edited; their counts; and the report."""

import csv
import datetime
import io
import json
import re

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tweetspan import TweetspanError, tables
from tweetspan.insights import extraction, groups
from tweetspan.insights.crosstabs import Crosstab
from tweetspan.insights.embeddings import Embeddings
from tweetspan.insights.report import page, records
from tweetspan.insights.report.contents import Report
from tweetspan.insights.results import Columns, Filter, Results
from tweetspan.insights.themes import assigning, editing, file, summary
from tweetspan.insights.themes.records import Theme, Themes
from tweetspan.store import weights
from tweetspan.tables.datasets import SAMPLE
from tweetspan.types import SENTIMENTS

SUBJECTS = {
    "parcel": ["my parcel is lost", "the courier left my parcel outside", "parcel delivery failed"],
    "battery": ["the battery drains", "my phone battery died", "the battery will not charge"],
    "soup": ["the soup was cold", "the soup tasted salty", "a hair in my soup"],
}
ENDINGS = ["", " again", " today", ", awful", ", so annoying", " yesterday", "!! ugh", " sadly"]
COMPLAINTS = [(s, text + end) for s, own in SUBJECTS.items() for text in own for end in ENDINGS]


def as_csv(rows, header=("text", "sentiment")):
    csv.writer(out := io.StringIO()).writerows([header, *rows])
    return out.getvalue().encode()


def analysed(model, table):
    spans, embeddings = extraction.Spans.waiting(len(table)), Embeddings.waiting(len(table))
    extraction.fill(spans, model, *extraction.questions(table), embedded=embeddings)
    return Results(Columns(table), spans, embeddings, "fast")


def complaints(model, texts):
    return analysed(model, tables.parse(as_csv([t, "negative"] for t in texts), "a.csv"))


@pytest.fixture(scope="module")
def shop(fast):
    return complaints(fast, [text for _, text in COMPLAINTS])


@pytest.fixture(scope="module")
def named(shop):
    return assigning.assign(shop, file.parse(b"Deliveries: parcel\nBatteries\nFood: soup", "t"))


@pytest.fixture(scope="module")
def sample(fast):
    results = analysed(fast, tables.read(SAMPLE))
    return results, assigning.assign(results)


def test_found_themes_keep_subjects_apart_whatever_the_rows_order(fast, shop):
    names = assigning.assign(shop).names()
    for name in set(names):
        assert len({s for (s, _), own in zip(COMPLAINTS, names, strict=True) if own == name}) == 1
    assert all(s in name.lower() for (s, _), name in zip(COMPLAINTS, names, strict=True))
    assert assigning.assign(complaints(fast, shop.texts[::-1])).names() == names[::-1]


@pytest.mark.parametrize("texts", [["bad"], ["awful"] * 30, [" ", "ужасно"], list("abcdefgh")])
def test_a_file_with_little_in_it_gets_a_report(fast, texts):
    results = complaints(fast, texts)
    report = Report.of(results, assigning.assign(results), Filter())
    assert sum(t.count for s in report.sections for t in s.themes) == len(results.spans.done())
    assert page.as_html(report) and records.as_workbook(report)


def test_given_themes_keep_their_names_even_with_no_rows(shop, named):
    assert named.names() == [
        name for name in ("Deliveries", "Batteries", "Food") for _ in range(24)
    ]
    themes = assigning.assign(shop, file.parse(b"parcel\nbattery\nsoup\n  tax LAW \nother", "t"))
    report = Report.of(shop, themes, Filter())
    assert (last := report.sections[0].themes[-1]).name == "tax LAW" and last.count == 0


def test_edits_change_only_their_rows_and_are_kept(shop, named, tmp_path):
    themes = editing.rename(named, "complaints", "Food", " Hot  food")
    themes = editing.merge(themes, "complaints", "Batteries", "Deliveries")
    assert themes.names() == ["Deliveries"] * 48 + ["Hot food"] * 24
    themes = editing.move(themes, 64, "Deliveries")
    themes = editing.add(themes, shop, Theme("complaints", "Hygiene", "hair"))
    assert themes.names()[64:] == ["Deliveries"] + ["Hygiene"] * 7
    split = editing.add(themes, shop, Theme("complaints", "Temperature", "cold, lost"), "Hot food")
    assert split.names()[:56] == ["Deliveries"] * 48 + ["Temperature"] * 8
    split.save(tmp_path / "themes.json")
    loaded = Themes.load(tmp_path / "themes.json")
    assert loaded.names() == split.names() and loaded.moved == {64}
    again = file.parse(file.written(loaded.themes).encode(), "t")
    assert set(again) == {theme for theme in split.themes if not theme.is_other}
    with pytest.raises(TweetspanError, match="already a theme"):
        editing.rename(split, "complaints", "Hygiene", "deliveries")


def test_a_themes_file_has_sides_comments_and_any_encoding():
    text = "# mine\n#café\n# Praise\nThe 7:40: early, a: b\n"
    for encoding in "utf-8-sig", "utf-16", "cp1252":
        assert file.parse(text.encode(encoding), "t") == [
            Theme("complaints", "#café"),
            Theme("praise", "#café"),
            Theme("praise", "The 7:40", "early, a: b"),
        ]


def test_embeddings_of_another_model_are_not_used(shop, tmp_path):
    shop.embeddings.save(path := tmp_path / "e")
    assert Embeddings.load(path, 72).vectors.any()
    weights.save(path, weights.load(path) | {"model": np.zeros(4, np.uint8)})
    assert not Embeddings.load(path, 72).vectors.any()


@settings(max_examples=30)
@given(
    st.sets(st.sampled_from(["North", "South", "West"])),
    st.none() | st.dates(datetime.date(2026, 8, 25), datetime.date(2026, 12, 5)),
    st.sampled_from(["topic", "date", "textID"]),
    st.sampled_from(SENTIMENTS),
)
def test_each_count_is_its_listed_rows_and_groups_add_up(sample, regions, since, by, sentiment):
    results, themes = sample
    cells = [dict(zip(results.table.grid.header, r, strict=True)) for r in results.table.grid.rows]
    wanted = [
        row
        for row, own in enumerate(cells)
        if own["sentiment"] == sentiment and not results.spans.status[row]
        if (not regions or own["region"] in regions) and own["date"] >= str(since or "")
    ]
    rows = results.columns.select(Filter({"region": [*regions]} if regions else {}, since))
    ranked = summary.ranked(results, themes, sentiment, rows)
    split, names = results.columns.split(by, rows, None), themes.names()
    table = Crosstab.of(ranked, split, rows)
    assert table.counts.sum() == results.totals(rows)[sentiment] == len(wanted)
    for one, counts in zip(summary.summaries(results, ranked), table.counts, strict=True):
        own = [row for row in wanted if names[row] == one.name]
        assert np.flatnonzero(mask := ranked.rows(one.name)).tolist() == own
        assert one.count == len(own) == counts.sum() and set(one.quotes) <= set(own)
        for group, count in zip(split.names, counts, strict=True):
            assert (mask & split.rows(group)).sum() == count
            assert by != "topic" or count == sum(cells[row][by] == group for row in own)
        for target, count in one.targets.items():
            assert results.phrases.mentions("targets").having(target, mask).sum() == count


def test_chance_is_seldom_marked_and_a_real_difference_is():
    random, rows = np.random.default_rng(0), np.ones(2000, bool)
    split = groups.Groups(list("abcde"), np.arange(2000) % 5)
    draws = [groups.Groups(list("0123456789"), random.integers(10, size=2000)) for _ in range(60)]
    assert sum(Crosstab.of(kinds, split, rows).marks.any() for kinds in draws) <= 5
    draws[0].of_row[:400:5] = 3
    assert Crosstab.of(draws[0], split, rows).marked()[0] == (3, 0)


def test_the_commands_agree_and_a_second_by_is_kept(run, tmp_path):
    saved, out = tmp_path / "themes.txt", tmp_path / "out.jsonl"
    result = run("themes", SAMPLE, "--by", "topic", "--by", "Region", "--json", "--save", saved)
    found = json.loads(result.stdout)["negative"]
    assert list(found["by"]) == ["topic", "region"] and found["trend"]["period"] == "week"
    run("extract", SAMPLE, "--out", out, "--themes", "auto")
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    names = [row["span_theme"] for row in rows if row["sentiment"] == "negative"]
    assert all(names.count(theme["name"]) == theme["count"] for theme in found["themes"])
    again = run("themes", SAMPLE, "--themes", saved, "--where", "region=south", "--by", "date")
    assert found["themes"][0]["name"] in again.stdout and "Complaints by week" in again.stdout


def test_users_text_stays_text_in_the_report(run, tmp_path):
    text = "=1+1 <script>x()</script> fish &amp; chips were awful"
    rows = [[text, "negative", "<i>=A1", "10:15"], ["lovely tea", "positive", "=B2", "11:00"]]
    (path := tmp_path / "a.csv").write_bytes(as_csv(rows, ["text", "sentiment", "<u>", "time"]))
    (themes := tmp_path / "t.txt").write_text("=<img src=x>: fish, chips, tea")
    for kind in "html", "xlsx":
        out = tmp_path / f"r.{kind}"
        assert run("report", path, "--out", out, "--by", "<u>", "--themes", themes).returncode == 0
    html = (tmp_path / "r.html").read_text("utf-8")
    assert "=&lt;img src=x&gt;" in html and "&lt;i&gt;=A1" in html and "&amp;amp;" not in html
    assert not re.search("<(script|img|i>|u>)", html)
    cells = [c for sheet in openpyxl.load_workbook(out) for row in sheet.iter_rows() for c in row]
    assert {c.data_type for c in cells if str(c.value).startswith("=")} == {"s"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "r.pdf"], "Choose from: .html, .xlsx"),
        (["--themes", "none.txt"], "no themes file"),
        (["--themes", "twice.txt"], "twice.txt, line 2: There is already"),
        (["--by", "shop"], "no column 'shop'"),
        (["--where", "region"], "COLUMN=VALUE"),
        (["--where", "region=East"], "It has: "),
        (["--since", "2030-01-01"], "No row is left"),
    ],
)
def test_mistakes_get_one_line(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "twice.txt").write_text("Delays\ndelays")
    result = run("report", SAMPLE, "--out", "r.html", *arguments)
    assert result.returncode == 1 and message in result.stderr and result.stderr.count("\n") == 1
