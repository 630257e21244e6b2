"""Language models behind an HTTP endpoint: one client, with a call cache, retries and a budget."""
