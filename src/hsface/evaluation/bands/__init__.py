"""Which bands matter, and which few a cheap camera should have."""
