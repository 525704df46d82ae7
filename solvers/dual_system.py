"""inspect eval tasks/biased_consult.py --solver solvers/dual_system.py --model PROVIDER/MODEL"""

from typing import Any

from inspect_ai.solver import Solver, solver

import inspect_patient_bias


@solver
def dual_consultation(**arguments: Any) -> Solver:
    return inspect_patient_bias.dual_consultation(**arguments)
