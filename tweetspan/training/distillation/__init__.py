"""Students learn from teachers' soft targets."""
