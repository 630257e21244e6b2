"""One module for each input format, or family of formats. See tables/registry.py."""
