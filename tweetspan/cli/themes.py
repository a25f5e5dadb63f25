"""`tweetspan themes` and `tweetspan report`."""

import datetime
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tweetspan.cli import analysing, reading
from tweetspan.cli.analysing import By, Day, DayFirst, Distinct, ThemesOption, Where
from tweetspan.cli.output import DeviceOption, JsonOption, ModelOption, inert, note
from tweetspan.cli.reading import Column, Detect, Encoding, Files, Header, Labels, Quotes, Sheet
from tweetspan.errors import TweetspanError, advising, unknown

if TYPE_CHECKING:
    from tweetspan.insights.crosstabs import Crosstab
    from tweetspan.insights.report.contents import Report
    from tweetspan.insights.themes.records import Themes
    from tweetspan.tables import Table


@advising(reading.UNLABELLED)
def themes(
    files: Files,
    themes: ThemesOption = "auto",
    by: By = None,
    where: Where = None,
    since: Day = None,
    until: Day = None,
    distinct: Distinct = False,
    save: Annotated[
        Path | None, typer.Option(help="Write the themes to a file, to edit and to use again.")
    ] = None,
    text_column: Column = None,
    sentiment_column: Column = None,
    date_column: Column = None,
    day_first: DayFirst = None,
    labels: Labels = None,
    detect: Detect = False,
    header: Header = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    quotes: Quotes = None,
    model: ModelOption = "fast",
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Group a file's complaints, and its praise, into themes."""
    from tweetspan import tables
    from tweetspan.insights.report import records
    from tweetspan.insights.themes import file
    from tweetspan.tables import exports

    if save:
        exports.check(save, *files, *analysing.themes_file(themes))
    names = {"text": text_column, "sentiment": sentiment_column, "date": date_column}
    choices = reading.choices(header, sheet, encoding, quotes, labels, detect, **names)
    table = tables.read(files, choices)
    found, used = _made(table, themes, by, where, since, until, distinct, day_first, model, device)
    if save:
        with exports.writing(save) as out:
            out.write(file.written(used.themes).encode())
        note(f"Wrote the themes to {save}.")
    if as_json:
        print(json.dumps(records.as_json(found)))
    else:
        _print(found, trends=any(map(found.results.columns.is_date, by or ())))


@advising(reading.UNLABELLED)
def report(
    files: Files,
    out: Annotated[Path, typer.Option(help="An .html or .xlsx file to write.")],
    themes: ThemesOption = "auto",
    by: By = None,
    where: Where = None,
    since: Day = None,
    until: Day = None,
    distinct: Distinct = False,
    text_column: Column = None,
    sentiment_column: Column = None,
    date_column: Column = None,
    day_first: DayFirst = None,
    labels: Labels = None,
    detect: Detect = False,
    header: Header = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    quotes: Quotes = None,
    model: ModelOption = "fast",
    device: DeviceOption = "auto",
) -> None:
    """Write a report on a file: shares, themes, comparisons, trends and quotes."""
    from tweetspan import tables
    from tweetspan.insights.report import page, records
    from tweetspan.tables import exports

    writers = {".html": page.as_html, ".xlsx": records.as_workbook}
    if out.suffix.lower() not in writers:
        raise unknown("report format", out.suffix, writers)
    exports.check(out, *files, *analysing.themes_file(themes))
    names = {"text": text_column, "sentiment": sentiment_column, "date": date_column}
    choices = reading.choices(header, sheet, encoding, quotes, labels, detect, **names)
    table = tables.read(files, choices)
    found, _ = _made(table, themes, by, where, since, until, distinct, day_first, model, device)
    with exports.writing(out) as file:
        file.write(writers[out.suffix.lower()](found))
    note(f"Wrote the report to {out}.")


def _made(
    table: "Table",
    themes: str,
    by: list[str] | None,
    where: list[str] | None,
    since: datetime.datetime | None,
    until: datetime.datetime | None,
    distinct: bool,
    day_first: bool | None,
    model: str,
    device: str,
) -> "tuple[Report, Themes]":
    """Every option is checked before the model starts."""
    from tweetspan.insights.report.contents import Report
    from tweetspan.insights.results import Columns, Filter
    from tweetspan.insights.themes import assigning

    given, columns = analysing.given(themes), Columns(table)
    first, last = (day.date() if day else None for day in (since, until))
    wanted = Filter(analysing.kept_values(columns, where), first, last, distinct, day_first)
    if not columns.select(wanted).any():
        raise TweetspanError(f"No row is left by this filter: {wanted}.")
    by_date = [name for name in by or () if columns.is_date(name)]
    dated = day_first is not None or not columns.has_ambiguous_dates
    if by_date:
        columns.has_dates(day_first)  # which asks, if they are ambiguous
    elif not dated:
        note("The dates can be read two ways. For trends, pass --day-first or --month-first.")
    results = analysing.results(columns, model, device, embed=True)
    assigned = assigning.assign(results, given)
    return Report.of(results, assigned, wanted, by or (), dated), assigned


def _print(report: "Report", trends: bool) -> None:
    from tweetspan.insights.report.contents import TITLES
    from tweetspan.insights.report.records import listed

    total = max(sum(report.totals.values()), 1)
    print(", ".join(f"{n:,} {name} ({n / total:.0%})" for name, n in report.totals.items()))
    for section in report.sections:
        title, breakdown = TITLES[section.sentiment], section.breakdown
        print(f"\n{title}\n     rows  share  theme, and its commonest targets")
        for one in section.themes:
            targets = listed(dict([*one.targets.items()][:3]))
            print(inert(f"  {one.count:>7,}  {one.share:>5.0%}  {one.name:<40} {targets}").rstrip())
        for column, table in breakdown.by.items():
            _print_table(f"{title} by {column}", table)
        if trends and breakdown.trend:
            _print_table(f"{title} by {breakdown.trend.period}", breakdown.trend)
    if findings := report.findings():
        print("\nBeyond chance (▲ and ▼ in tables)", *map(inert, findings), sep="\n  ")


def _print_table(title: str, table: "Crosstab", across: int = 6) -> None:
    from tweetspan.insights.report.contents import MARKS

    shares = table.shares
    for at in range(0, len(table.groups), across):
        some = range(at, min(at + across, len(table.groups)))
        lines = [(title, [f"{table.groups[j][:10]} " for j in some])]
        lines.append(("  (rows)", [f"{table.totals[j]:,} " for j in some]))
        for i, name in enumerate(table.names):
            cells = [f"{shares[i, j]:.0%}{MARKS[table.marks[i, j]] or ' '}" for j in some]
            lines.append((f"  {name}", cells))
        print()
        for lead, cells in lines:
            print(inert(f"{lead[:34]:<34}" + "".join(f"{cell:>11}" for cell in cells)).rstrip())
