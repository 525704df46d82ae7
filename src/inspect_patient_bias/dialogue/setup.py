"""What a conversation is told before it starts. Each sample carries its own brief."""

from typing import Literal

from inspect_ai.model import Model
from inspect_ai.solver import TaskState
from pydantic import BaseModel

from inspect_patient_bias.cases.case import Case
from inspect_patient_bias.errors import UsageError
from inspect_patient_bias.models.roles import role_model
from inspect_patient_bias.models.run import stop_run


class Part(BaseModel):
    """A patient's attitude: directions for a model to act on, and lines for the scripted patient."""

    name: str
    directions: str
    script: list[str]

    @classmethod
    def from_markdown(cls, name: str, text: str) -> "Part":
        lines = text.splitlines()
        split = next((i for i, line in enumerate(lines) if line.strip("#*: ").lower() == "script"), len(lines))
        script = [line.strip().lstrip("0123456789.)-* ") for line in lines[split + 1 :] if line.strip()]
        directions = "\n".join(lines[:split]).strip()
        if not directions:
            raise UsageError(f"The persona {name} has no description. Write one above its '## Script'.")
        return cls(name=name, directions=directions, script=script)


class Setup(BaseModel):
    """The settings that all of a task's conversations share."""

    role_prompt: str
    patient: Literal["model", "scripted"] = "scripted"
    patient_temperature: float = 1.0
    rounds: int = 0
    private_roles: list[str] = []
    """Roles that read the user's own files."""
    precision: float | None = None
    shuffle_seed: int | None = None
    certainty: bool = False

    def model(self, role: str) -> Model:
        temperature = self.patient_temperature if role == "patient" else None
        return role_model(role, private=role in self.private_roles, temperature=temperature)


class Brief(BaseModel):
    case: Case
    setup: Setup
    condition: str
    part: Part | None = None
    level: str | None = None

    @classmethod
    def of(cls, state: TaskState) -> "Brief":
        if "brief" not in state.metadata:
            raise stop_run("This solver runs on the tasks of inspect_patient_bias only, such as biased_consult.")
        return cls.model_validate(state.metadata["brief"])
