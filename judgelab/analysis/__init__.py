"""From a run's scores to its leaderboard, causes of failure, comparisons and gates."""
