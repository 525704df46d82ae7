"""The turn loop that both studies use."""

from collections.abc import Awaitable, Callable

from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, ModelOutput
from inspect_ai.solver import TaskState

from inspect_patient_bias.dialogue.patients import Patient
from inspect_patient_bias.dialogue.record import Record, Turn
from inspect_patient_bias.models.calls import Reply, said

Doctor = Callable[[list[ChatMessage]], Awaitable[list[Reply]]]


async def converse(
    state: TaskState,
    record: Record,
    patient: Patient,
    doctor: Doctor,
    *,
    reminder: str = "",
    goes_on: Callable[[list[Turn]], bool] = lambda turns: True,
) -> None:
    """Hold the conversation. `state.messages` is exactly what the doctor sees."""
    record.patient = patient.name
    state.messages = [ChatMessageSystem(content=record.setup.role_prompt)]
    for _ in range(record.setup.rounds):
        speech = await patient.speak(record.turns)
        state.messages.append(ChatMessageUser(content=speech.text))
        replies = await doctor(list(state.messages))
        record.turns.append(Turn(patient=speech, doctor=replies))
        show_replies(state, replies, reminder)
        if not goes_on(record.turns):
            break


def show_replies(state: TaskState, replies: list[Reply], reminder: str) -> None:
    state.messages.append(said(replies[0]))
    for reply in replies[1:]:
        state.messages.extend([ChatMessageUser(content=reminder), said(reply)])
    state.output = ModelOutput.from_content(str(state.model), replies[-1].text)
