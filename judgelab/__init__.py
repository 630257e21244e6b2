"""Evaluate RAG and LLM applications, to a leaderboard that can be trusted."""
