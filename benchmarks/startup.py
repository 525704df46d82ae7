"""What the package costs before it does anything."""

import subprocess
import sys
from statistics import median

from benchmarks.bench import bench

_ENTRY_POINT = """
import time, inspect_ai
start = time.perf_counter()
import inspect_patient_bias._registry
print(time.perf_counter() - start)
"""


def main():
    with bench() as b:
        print(f"patient-bias --help: {median(b.time('patient-bias', '--help').seconds for _ in range(9)):.2f} s")
    added = median(float(subprocess.check_output([sys.executable, "-c", _ENTRY_POINT])) for _ in range(9))
    print(f"entry point, added to every Inspect command: {1000 * added:.0f} ms")
