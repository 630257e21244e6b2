"""What the `status` of a reply, a record or a score can say."""

OK = "ok"
DRY_RUN = "dry_run"
UNKNOWN = "unknown"  # the judge could not tell
DOES_NOT_APPLY = "not_applicable"

# A rerun tries these again. A call's other failures are refused, filtered, truncated, too_long and rejected.
OUTAGES = frozenset({"rate_limited", "server_error", "timeout", "unreachable"})
TRANSIENT = OUTAGES | {"unreadable", DRY_RUN}
# A metric has no meaning for such a row. Any other status is a failure to score, which the report counts and bounds.
NOT_APPLICABLE = ("abstained", "no_claims", "no_contexts", "no_reference", "no_gold", DOES_NOT_APPLY)
NO_FAILURE = (OK, *NOT_APPLICABLE)
