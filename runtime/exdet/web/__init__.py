"""The small web server under every page and API of exdet. It guards what it serves."""
