"""inspect eval tasks/dual_system.py --model PROVIDER/MODEL"""

from typing import Any

from inspect_ai import Task, task

import inspect_patient_bias


@task
def dual_system(**arguments: Any) -> Task:
    return inspect_patient_bias.dual_system(**arguments)
