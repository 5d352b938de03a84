"""Finding a face and its landmarks, aligning it, and naming its regions."""
