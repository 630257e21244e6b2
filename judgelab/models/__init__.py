"""The endpoint client, local models, and the caches of their results."""
