"""The three papers' experiments. A paper's own figures are shown only beside a run on that paper's dataset."""
