"""From scores to an answer. Nothing here knows a method by name."""
