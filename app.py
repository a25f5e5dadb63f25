"""Home: type a tweet, get its sentiment, its span and every opinion."""

import streamlit as st

from tweetspan.types import NOT_ENGLISH, SENTIMENTS, Answer, Prediction
from tweetspan.ui import highlight, opinions, shell, text, widgets

EXAMPLES = {
    "A bad morning": widgets.FIRST_TWEET,
    "A mixed review": "Lovely coffee and friendly staff, but the wait was just awful",
    "A polite complaint": "Hi, my parcel has not arrived and your app keeps crashing. Thanks.",
    "A complaint": "@acme third cancelled train this week and nobody answers the phone. So fed up",
    "Emoji": "tickets for Saturday just arrived 😍🎉 https://example.com/tour",
    "Stray spaces": "  back from the coast.  what a wonderful weekend that was",
}
SIGNPOSTS = {
    "tweets": "**Analyst:** bring a file of tweets, and see what people are unhappy about",
    "errors": "**Engineer:** go from a model's score to the tweets that it gets wrong, and why",
    "lab": "**Student:** train RNNs and LSTMs from scratch, and look inside them",
}


def use_example() -> None:
    st.session_state.text = EXAMPLES[st.session_state.example]
    st.session_state.update(example=None, on="typed")


def show_opinions(found: Prediction, model_finds_them: bool) -> None:
    if found.opinions:
        widgets.heading("Every opinion", "A number ties each opinion to what it is about.")
        st.html(opinions.card(found))
    else:
        absence = opinions.absence(st.session_state.model, model_finds_them)
        widgets.heading("Every opinion", text.plain(absence))


def show_answer(tweet: str, sentiment: str, answer: Answer) -> None:
    model = shell.model().cached()
    [chosen] = model.predict([tweet], [None if sentiment == "detect" else sentiment], answer=answer)
    if chosen.status == "empty":
        st.info("Type a tweet above, or pick an example.")
        return
    if chosen.status == "not English":
        st.info(NOT_ENGLISH, icon=":material/translate:")
        return
    st.html(highlight.answer(chosen))
    shell.links("heatmaps", "candidates", "attributions", on="typed")
    show_opinions(chosen, model.finds_opinions)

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
        detected, *each = model.predict([tweet] * 4, [None, *SENTIMENTS], answer=answer)
        rest = [p for p in each if p.sentiment != chosen.sentiment]
        st.html(highlight.other_sentiments(rest, detected.sentiment_probabilities))


with shell.page(
    "Which words carry the feeling?", "Type a tweet. The answer follows as you write.", charts=False
):
    tweet = widgets.tweet_box()
    with st.container(horizontal=True, gap="medium"):
        sentiment, answer = widgets.sentiment_switch(), widgets.answer_switch()
        st.selectbox(
            "Examples",
            EXAMPLES,
            None,
            key="example",
            on_change=use_example,
            placeholder="Try one",
            width=190,
        )
    show_answer(tweet, sentiment, answer)

    st.divider()
    with st.container(gap="xsmall"):
        for name, label in SIGNPOSTS.items():
            shell.link(name, label)
