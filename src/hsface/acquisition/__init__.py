"""From a capture to a face that is found, aligned and assessed once, for every method."""
