"""Measurements, run by `make bench`. They share the tests' loopback provider and simulations."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
