"""Where heavy work runs. These settings change no result, so they are no part of any key."""

from judgelab.section import Section


class ClusterSettings(Section):
    shard: bool = False  # run the rows of local models as Ray tasks
    address: str | None = None  # a running cluster's host:port, or auto; unset, Ray is started for this run
