"""Statistics in NumPy and SciPy. Imports nothing else of judgelab."""
