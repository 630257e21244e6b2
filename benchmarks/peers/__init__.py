"""The peers' drivers. Each runs in its peer's environment, so none imports judgelab.

A driver takes the input, prepares what is not timed, and returns its steps by name. A step returns numbers by which
its work can be checked.
"""
