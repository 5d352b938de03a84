"""What it takes to leave hsface running: worker processes, a watched folder and a log."""
