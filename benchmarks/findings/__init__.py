"""Known effects in evaluation, each measured on a run of an experiment in conf/experiment/."""
