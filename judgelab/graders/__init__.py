"""Everything that scores one answer."""
