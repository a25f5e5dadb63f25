"""A prediction's opinions as HTML. A number ties each to its target."""

from itertools import pairwise

from tweetspan.types import Opinion, Prediction, Span
from tweetspan.ui import highlight
from tweetspan.ui.highlight import escape

_LISTED = 12  # the text shows them all, and the list folds after these


def card(found: Prediction) -> str:
    rows = [_row(number, one) for number, one in enumerate(found.opinions, 1)]
    listed = "".join(rows[:_LISTED])
    if rest := rows[_LISTED:]:
        listed += f"<details><summary>{len(rest):,} more</summary>{''.join(rest)}</details>"
    return f'<div class="ts-card ts-opinions" data-testid="opinions">{_tied(found)}{listed}</div>'


def absence(model: str, finds_opinions: bool) -> str:
    """Why a prediction has none."""
    if finds_opinions:
        return f"{model} finds no opinion in this text."
    return f"{model} has no opinion head, so it gives no opinions."


def _tied(found: Prediction) -> str:
    """Opinions never overlap. A target may serve several, or lie inside another opinion."""
    text, targets = found.text, dict[Span, list[str]]()
    for number, one in enumerate(found.opinions, 1):
        if one.target_span:
            targets.setdefault(one.target_span, []).append(str(number))
    edges = {edge for target in targets for edge in target}

    def plain(start: int, end: int) -> str:
        cuts, parts = sorted({start, end, *(e for e in edges if start < e < end)}), []
        for low, high in pairwise(cuts):
            shown = escape(text[low:high])
            if any(a <= low < b for a, b in targets):
                ending = ",".join(n for (_, b), each in targets.items() if b == high for n in each)
                shown = f'<span class="ts-target" data-n="{ending}">{shown}</span>'
            parts.append(shown)
        return "".join(parts)

    at, parts = 0, []
    for number, one in enumerate(found.opinions, 1):
        opening = f'<mark class="ts-{one.sentiment}" data-n="{number}">'
        parts += [plain(at, one.start), f"{opening}{plain(one.start, one.end)}</mark>"]
        at = one.end
    return f'<div class="ts-text" tabindex="0">{"".join(parts)}{plain(at, len(text))}</div>'


def _row(number: int, one: Opinion) -> str:
    about = '<span class="ts-quiet">no target named</span>'
    if one.target:
        target = f'<span class="ts-target">{escape(one.target)}</span>'
        about = f'<span class="ts-quiet">about</span> {target}'
    return (
        f'<div class="ts-row ts-opinion ts-{one.sentiment}"><span><b>{number}</b> '
        f"{highlight.chip(one.sentiment)}</span>"
        f'<span class="ts-text"><mark>{escape(one.text)}</mark> {about}</span>'
        f"{highlight.meter(one.confidence, f'{one.confidence:.0%} sure')}</div>"
    )
