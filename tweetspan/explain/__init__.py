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
    "sentiment": "the probability of detecting this sentiment",
    "opinion": "the probability that these words are an opinion of this sentiment",
}
