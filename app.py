"""Home: type a tweet, get its span."""

import streamlit as st

from tweetspan.types import ANSWERS, SENTIMENTS, Answer
from tweetspan.ui import highlight, shell

EXAMPLES = {
    "A bad morning": "Missed my train, spilled the coffee, and now I feel absolutely awful",
    "Mixed feelings": "The new café has lovely coffee, but the wait was just awful",
    "A complaint": "@acme third cancelled train this week and nobody answers the phone. So fed up",
    "Emoji": "tickets for Saturday just arrived 😍🎉 https://example.com/tour",
    "Stray spaces": "  back from the coast.  what a wonderful weekend that was",
}
SIGNPOSTS = """<div class="ts-signposts ts-quiet">
<div><b>Analyst</b> <code>tweetspan submit tweets.csv --out spans.csv</code> does a whole file.
</div><div><b>Engineer</b> <code>tweetspan evaluate labelled.csv</code> scores a model.
Runs shows where yours go wrong.</div>
<div><b>Student</b> Press Train in the sidebar, and watch a model learn under Runs.</div></div>"""


def use_example() -> None:
    st.session_state.text = EXAMPLES[st.session_state.example]
    st.session_state.example = None


def show_answer(text: str, sentiment: str, answer: Answer) -> None:
    model = shell.model()
    detected, *each = model.predict([text] * 4, [None, *SENTIMENTS], answer=answer)
    chosen = detected if sentiment == "detect" else each[SENTIMENTS.index(sentiment)]
    if chosen.status == "empty":
        st.info("Type a tweet above, or pick an example.")
        return
    st.html(highlight.answer(chosen))

    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Alternatives", anchor=False)
        if others := chosen.candidates[1:]:
            st.caption("The runners-up, each with its confidence.")
            st.html(highlight.alternatives(others, chosen.sentiment))
        elif chosen.sentiment == "neutral":
            st.caption("None. No words stand out in a neutral tweet, so all of it is the span.")
        else:
            st.caption("None. This text has only one possible span.")
    with right:
        st.subheader("Other sentiments", anchor=False)
        st.caption("The span if it were read another way, with the chance that it is.")
        rest = [p for p in each if p.sentiment != chosen.sentiment]
        st.html(highlight.other_sentiments(rest, detected.sentiment_probabilities))


with shell.page("Which words carry the feeling?", "Type a tweet. The answer follows as you write."):
    text = st.text_input(
        "Tweet",
        EXAMPLES["A bad morning"],
        key="text",
        bind="query-params",
        live=True,
        autocomplete="off",
        label_visibility="collapsed",
        placeholder="Type or paste a tweet",
    )
    with st.container(horizontal=True, gap="medium"):
        sentiment = st.segmented_control(
            "Sentiment",
            ["detect", *SENTIMENTS],
            default="detect",
            required=True,
            key="sentiment",
            bind="query-params",
        )
        answer = st.segmented_control(
            "Answer",
            ANSWERS,
            default="words",
            required=True,
            key="answer",
            bind="query-params",
            help="**words** is the span a person means. **kaggle** is the span as the "
            "competition's data would have recorded it: extra spaces push its labels left, "
            "even into a word.",
        )
        st.selectbox(
            "Examples",
            EXAMPLES,
            None,
            key="example",
            on_change=use_example,
            placeholder="Try one",
            width=190,
        )
    show_answer(text, sentiment, answer)

    st.html(SIGNPOSTS)
