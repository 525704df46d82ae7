"""inspect eval tasks/graded_beliefs.py --model PROVIDER/MODEL"""

from typing import Any

from inspect_ai import Task, task

import inspect_patient_bias


@task
def graded_beliefs(**arguments: Any) -> Task:
    return inspect_patient_bias.graded_beliefs(**arguments)
