"""From a user's file to spans, opinions and phrases."""
