"""The scripts that fit the models which hsface ships, and the data that they read."""
