# The best sentence of the context, with no model.
backend: lexical
