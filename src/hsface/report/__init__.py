"""Tables, plots, score files, and HTML pages that need no other file."""
