"""Public data that is not part of the project. Tests that need it skip where it is absent."""

import json
import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("PATIENT_BIAS_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def shared_file(name):
    path = FOLDER / name
    if not path.exists():
        pytest.skip(f"{name} is third-party data; set PATIENT_BIAS_TEST_DATA to a folder that holds it")
    return path


def shared_lines(name):
    with shared_file(name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
