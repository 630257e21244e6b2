"""What the `status` of a reply, a record or a score can say."""

OK = "ok"
DRY_RUN = "dry_run"
UNKNOWN = "unknown"  # the judge could not tell
DOES_NOT_APPLY = "not_applicable"

OUTAGES = frozenset({"rate_limited", "server_error", "timeout", "unreachable"})
# These errors may go away with no change to the study, so a result that holds one is never cached.
# The others are the model's own replies, which were paid for: refused, filtered and truncated.
TRANSIENT = OUTAGES | {"unreadable", "rejected", "too_long", "function_error", "pattern_timeout", DRY_RUN}
# A metric has no meaning for such a row. Any other status is a failure to score, which the report counts and bounds.
NOT_APPLICABLE = ("abstained", "no_claims", "no_contexts", "no_reference", "no_gold", DOES_NOT_APPLY)
NO_FAILURE = (OK, *NOT_APPLICABLE)
