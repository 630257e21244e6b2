"""The judgelab command."""
