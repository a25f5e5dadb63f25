"""Predictions to tables: confusions, errors, slices and rankings. No model is called from here."""
