"""From paths and frames to templates: reading captures, following faces, and running the work in processes."""
