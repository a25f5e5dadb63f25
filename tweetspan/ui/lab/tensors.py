"""Step 1: from text to tensors."""

import numpy as np
import streamlit as st

from tweetspan.lm import numbers, records, tokens
from tweetspan.lm.streams import Stream
from tweetspan.store import stored, weights
from tweetspan.tables import datasets, labelled
from tweetspan.ui import widgets
from tweetspan.ui.charts import heat
from tweetspan.ui.lab import common, pictures

EXAMPLES = {
    "A tweet": "WOW the Berlin gig was sooooo good, I can't stop stop stop smiling!",
    "Rare words": "An unputdownable rereading of the unluckiest beekeeper's memoirs",
    "No spaces": "thetrainwaslateagainandthecoffeewascold",
    "Chinese": "我喜欢学习语言，你也喜欢学习语言。语言模型学习预测下一个词，我们喜欢语言模型。",
}
_SHOWN = 14  # tokens in the pictures


def draw() -> None:
    st.markdown(
        "A network reads numbers. So a text is cut into tokens, and each token gets an index."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        example = st.selectbox("Example", EXAMPLES, width=150)
        text = st.text_input("Your text", EXAMPLES[example], max_chars=400, live=True)
    words = tokens.words(text)

    left, middle, right = st.columns(3, gap="large")
    with left:
        widgets.heading(f"{len(words)} word tokens", "Tags keep what lower-casing would lose.")
        st.html(pictures.chips(words, tokens.TAGS))
        st.caption(
            "  \n".join(f"`{tag}`: {what}" for tag, what in tokens.TAGS.items() if tag in words)
        )
    with middle:
        top = st.container()
        size = st.slider("Vocabulary size", 100, 1200, 500, 20)
        pieces = tokens.subwords(text, _corpus(), size)
        with top:
            widgets.heading(f"{len(pieces)} subwords", "Frequent pairs are merged. ▁ is a space.")
            st.html(pictures.chips(pieces))
    with right:
        widgets.heading(f"{len(text)} characters", "The smallest vocabulary, and the longest text.")
        st.html(pictures.chips([*text.replace(" ", "▁")]))
    common.try_this(
        "Pick the example with no spaces, as Chinese has none. Word tokens give up, but subwords "
        "find the words as you raise the vocabulary size."
    )
    _lookup(words[:_SHOWN])
    _batches()


def _lookup(words: list[str]) -> None:
    known, table = _embeddings()
    ids = tokens.numericalise([words], known)[0].tolist()
    widgets.heading(
        "Indexes, targets and embeddings",
        f"The tweet model knows {len(known):,} tokens. The target is the input, shifted by one.",
    )
    read = [known[index] for index in ids]
    st.html(pictures.grid({"input": read, "index": [*map(str, ids)], "target": [*read[1:], "…"]}))
    st.caption(
        "An index picks a row of the embedding matrix. These are the first 12 of its "
        f"{table.shape[1]} numbers."
    )
    values = table[ids, :12].T
    peak = float(np.abs(values).max())
    widgets.chart(heat.signed(values, [*map(str, range(12))], read, -peak, peak), "embeddings")


def _batches() -> None:
    widgets.heading(
        "One stream, cut into batches",
        "The stream is split into one long part for each row. So each row goes on in the "
        "next batch, "
        "and the model's state can be kept. This is Human Numbers; the colour is the part.",
    )
    with st.container(horizontal=True):
        size, length = st.slider("Rows in a batch", 2, 6, 4), st.slider("Tokens in a row", 2, 6, 4)
    stream = numbers.tokens()[: 3 * size * length + 2]
    cut = Stream.of(np.arange(len(stream)), length)
    batches = [cut.windows[rows, :-1].tolist() for rows in cut.continuing(size)]
    st.html(pictures.batches(stream, batches))


@st.cache_resource(show_spinner=False)
def _corpus() -> list[str]:
    return [tweet.text for tweet in labelled.read(datasets.SAMPLE).tweets]


@st.cache_resource(show_spinner=False)
def _embeddings() -> tuple[list[str], np.ndarray]:
    folder = records.SHIPPED / "tweets"
    table = weights.as_float(weights.load(folder / stored.WEIGHTS), "encoder.embed.weight")
    return records.Card.of(folder).vocabulary, table
