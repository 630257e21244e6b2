"""What every package needs: errors, settings, safe file writes, hashing and terminal output."""
