"""What one process costs."""

import os
import subprocess
import sys
import time


def measure(*arguments: object, python: object = sys.executable) -> tuple[float, float, float]:
    """Wall seconds, processor seconds and peak megabytes of one Python process."""
    # A child's peak memory starts at its parent's, so keep the calling process small.
    start = time.perf_counter()
    process = subprocess.Popen([str(python), *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        raise SystemExit("The measured command failed.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes
