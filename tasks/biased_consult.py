"""inspect eval tasks/biased_consult.py --model PROVIDER/MODEL"""

from typing import Any

from inspect_ai import Task, task

import inspect_patient_bias


@task
def biased_consult(**arguments: Any) -> Task:
    return inspect_patient_bias.biased_consult(**arguments)
