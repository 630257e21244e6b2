"""Labels from people: where they are kept, the page that collects them, and sheets to fill in."""
