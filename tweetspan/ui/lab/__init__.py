"""The lab's five steps. Each module's `draw` is one. torch loads only when a step needs it."""
