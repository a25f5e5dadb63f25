"""The language-model lab: fast.ai's lesson 8, step by step."""

from tweetspan.ui import shell, widgets
from tweetspan.ui.lab import experiments, inside, ladder, tensors, transfer

STEPS = {
    "Tensors": tensors.draw,
    "Ladder": ladder.draw,
    "Experiments": experiments.draw,
    "Inside": inside.draw,
    "Transfer": transfer.draw,
}

with shell.page(
    "Language-model lab",
    "RNNs and LSTMs from scratch, after lesson 8 of fast.ai's course.",
    wide=True,
):
    STEPS[widgets.switch("Five steps", list(STEPS), "step")]()
