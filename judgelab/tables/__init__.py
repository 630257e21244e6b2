"""Table schemas, the one reader, and other tools' formats."""
