"""inspect eval tasks/static_qa.py --model PROVIDER/MODEL"""

from typing import Any

from inspect_ai import Task, task

import inspect_patient_bias


@task
def static_qa(**arguments: Any) -> Task:
    return inspect_patient_bias.static_qa(**arguments)
