# No model and no download.
backend: lexical
