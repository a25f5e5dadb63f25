"""The language-model lab: fast.ai's lesson 8, step by step."""

from tweetspan.ui import shell, widgets
from tweetspan.ui.lab import experiments, inside, ladder, tensors, transfer

STEPS = {
    "tensors": ("1 · Text to tensors", tensors.draw),
    "ladder": ("2 · The ladder", ladder.draw),
    "experiments": ("3 · Experiments", experiments.draw),
    "inside": ("4 · Look inside", inside.draw),
    "transfer": ("5 · Transfer", transfer.draw),
}

with shell.page(
    "Language-model lab",
    "RNNs and LSTMs from scratch, after lesson 8 of fast.ai's course.",
    wide=True,
):
    step = widgets.switch(
        "Step",
        list(STEPS),
        "step",
        format_func=lambda key: STEPS[key][0],
        label_visibility="collapsed",
    )
    STEPS[step][1]()
