"""Attributions with Captum. This module names the choices; `attribution` imports torch."""

METHODS = {
    "integrated-gradients": "Integrated Gradients",
    "gradient-x-input": "Gradient x input",
    "occlusion": "Occlusion",
}
TARGETS = {
    "span": "the probability of exactly this span",
    "start": "the probability that the span starts here",
    "end": "the probability that the span ends here",
    "sentiment": "the probability of this sentiment, when it is not told",
    "opinion": "the probability that these words are an opinion of this sentiment",
}
