"""Texts to predictions. `steps` has the pipeline, `trace` its records, and `model` the API."""

from tweetspan.pipeline.model import Model, load

__all__ = ["Model", "load"]
