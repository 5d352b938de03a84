"""Finding a face, aligning it, and telling its skin from what covers it."""
