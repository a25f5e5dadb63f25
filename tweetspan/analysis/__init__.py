"""Predictions to tables: phrases, errors, slices and rankings. No model is called from here."""
