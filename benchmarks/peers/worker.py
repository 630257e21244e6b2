"""Time the steps of one driver: python -m benchmarks.peers.worker JOB RESULT"""

import json
import pickle
import pkgutil
import sys
import time
from pathlib import Path

ENOUGH_SECONDS = 2


def timed(step, least, most):
    """The best of `least` calls or more: quick steps are repeated up to `most` times."""
    walls, cpus = [], []
    while len(cpus) < least or (len(cpus) < most and sum(cpus) < ENOUGH_SECONDS):
        wall, cpu = time.perf_counter(), time.process_time()
        values = step()
        cpus.append(time.process_time() - cpu)
        walls.append(time.perf_counter() - wall)
    return {"wall": min(walls), "cpu": min(cpus), "values": [float(value) for value in values]}


if __name__ == "__main__":
    driver, data, calls = pickle.loads(Path(sys.argv[1]).read_bytes())
    steps = pkgutil.resolve_name(driver)(data)
    Path(sys.argv[2]).write_text(json.dumps({name: timed(step, *calls) for name, step in steps.items()}))
