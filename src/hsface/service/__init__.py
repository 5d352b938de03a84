"""`hsface serve`: the HTTP API and the web page, as a thin layer over `Gallery`."""
