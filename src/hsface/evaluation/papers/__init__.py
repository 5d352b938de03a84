"""Each paper's experiments. Its own figures are shown only beside a run on its own dataset."""
