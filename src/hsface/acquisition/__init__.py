"""From a capture to a face that is found, aligned and judged once, for every method."""
