"""The application under test: chunking, retrieval and generation."""
