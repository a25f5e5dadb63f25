"""Groups of a study's rows, their scores, and the groups that do worst."""

import numpy as np
import pandas as pd

from tweetspan.analysis.study import Study
from tweetspan.errors import TweetspanError
from tweetspan.insights import groups
from tweetspan.insights.groups import Groups
from tweetspan.spans.shift import extra_spaces
from tweetspan.types import SENTIMENTS

_LEAST = 10  # rows in a slice worth naming


def features(study: Study) -> dict[str, Groups]:
    """Properties of the rows, then the file's own columns that have few enough values."""
    frame, table = study.frame, study.labelled.table
    words = np.array([len(text.split()) for text in frame.text])
    labelled = [
        len(text[a:b].split()) for text, (a, b) in zip(frame.text, frame.label, strict=True)
    ]
    extra = [extra_spaces(text) for text in frame.text]
    found = {
        "length": _bins(words, [6, 12, 18, 24], ["1-5", "6-11", "12-17", "18-23", "24+"], " words"),
        "span share": _bins(
            labelled / words, [0.1, 0.25, 0.5, 1], ["0-10%", "10-25%", "25-50%", "50-99%", "100%"]
        ),
        "extra spaces": _bins(extra, [1, 2, 3], ["0", "1", "2", "3+"]),
        "confidence": _bins(
            frame.confidence,
            [0.4, 0.55, 0.7, 0.85],
            ["<0.4", "0.4-0.55", "0.55-0.7", "0.7-0.85", "0.85+"],
        ),
        "sentiment": Groups(
            [*SENTIMENTS], np.array([SENTIMENTS.index(s) for s in frame.sentiment])
        ),
        "answered by": _bins(frame.out_of_fold, [1], ["the whole model", "one fold's readers"]),
    }
    taken = {table.role(role) for role in ("text", "span", "id", "sentiment")}
    rows = np.array(study.labelled.rows)[frame.index - 1]
    for index, name in enumerate(table.grid.header):
        if index not in taken:
            try:
                split = groups.by_column(table, index)
            except TweetspanError:  # dates that can be read two ways are still values
                split = groups.by_value(table.cells(index))
            found[f"column {name}"] = Groups(split.names, split.of_row[rows])
    return {name: split for name, split in found.items() if np.ptp(split.of_row)}


def scores(study: Study, split: Groups) -> pd.DataFrame:
    """By group. `shortfall` is against rows of the same sentiments, as neutral ones are easy."""
    frame = study.frame[["jaccard", "whole", "sentiment"]]
    usual = frame.groupby("sentiment").jaccard.transform("mean")
    table = (
        frame.assign(shortfall=usual - frame.jaccard)
        .groupby(split.of_row)
        .agg(
            rows=("jaccard", "size"),
            jaccard=("jaccard", "mean"),
            error=("jaccard", "sem"),
            whole=("whole", "mean"),
            shortfall=("shortfall", "mean"),
        )
    )
    return table.assign(name=[split.names[index] for index in table.index])


def worst(study: Study, limit: int = 6) -> pd.DataFrame:
    """Slices that fall short by more than two standard errors, the surest first."""
    splits = study.derive(features)
    tables = [scores(study, s).assign(feature=n) for n, s in splits.items() if n != "confidence"]
    if not tables:
        return pd.DataFrame()
    table = pd.concat(tables, ignore_index=True)
    table["sure"] = table.shortfall * np.sqrt(table.rows) / study.frame.jaccard.std()
    return table[(table.rows >= _LEAST) & (table.sure > 2)].nlargest(limit, "sure")


def _bins(values: object, edges: list[float], names: list[str], unit: str = "") -> Groups:
    return Groups([name + unit for name in names], np.digitize(np.asarray(values, float), edges))
