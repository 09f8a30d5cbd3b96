"""From a file to a frame, a schema and a numeric matrix."""
