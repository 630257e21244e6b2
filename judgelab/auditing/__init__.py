"""Check a judge against people, choose what they label, and correct what is left."""
