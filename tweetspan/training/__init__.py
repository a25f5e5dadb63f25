"""From a recipe and labelled tweets to a stored model."""
