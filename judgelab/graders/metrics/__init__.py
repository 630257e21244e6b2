"""One module for each built-in metric, or family of metrics. Each lists its own in METRICS."""
