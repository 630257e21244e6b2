"""One module a stage: `run(params, **input tables)` gives its outputs by file name."""
