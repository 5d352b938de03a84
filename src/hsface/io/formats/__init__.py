"""One reader a format. Each has `read(path, options) -> Stored`."""
