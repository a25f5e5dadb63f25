"""Tokens as HTML."""

from collections.abc import Container, Mapping, Sequence

from tweetspan.lm.tokens import to_text
from tweetspan.ui.highlight import escape

_PARTS = ("133,113,240", "230,159,0", "0,158,115", "86,180,233", "204,121,167", "153,153,153")


def chips(tokens: Sequence[str], tags: Container[str] = ()) -> str:
    shown = (f"<span{' class=ts-tag' * (token in tags)}>{escape(token)}</span>" for token in tokens)
    return f'<div class="ts-chips">{"".join(shown)}</div>'


def grid(rows: Mapping[str, Sequence[str]]) -> str:
    lines = (
        f"<tr><th>{name}</th>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
        for name, cells in rows.items()
    )
    return f'<div class="ts-grid"><table>{"".join(lines)}</table></div>'


def batches(stream: Sequence[str], places: Sequence[Sequence[Sequence[int]]]) -> str:
    """`places` are (batch, row, token) indexes into the stream."""
    part = {at: row for batch in places for row, each in enumerate(batch) for at in each}

    def cell(tag: str, at: int) -> str:
        return f'<{tag} style="background:rgba({_PARTS[part[at]]},0.25)">{stream[at]}</{tag}>'

    tables = (
        f"<table><caption>batch {number}</caption>"
        + "".join(f"<tr>{''.join(cell('td', at) for at in row)}</tr>" for row in batch)
        + "</table>"
        for number, batch in enumerate(places, 1)
    )
    whole = "".join(cell("span", at) for at in sorted(part))
    return f'<div class="ts-chips">{whole}</div><div class="ts-grid">{"".join(tables)}</div>'


def continued(seen: Sequence[str], said: Sequence[str]) -> str:
    before, after = (escape(to_text(part)) for part in (seen, said))
    return (
        '<div class="ts-card ts-small ts-positive" data-testid="generated">'
        f'<div class="ts-text">{before} <mark>{after}</mark></div></div>'
    )
