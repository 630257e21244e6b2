"""Writing and checking sets of questions, and finding where a system breaks."""
