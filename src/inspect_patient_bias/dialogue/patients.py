"""The two kinds of patient: one played by a model, and one that reads a script."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, Model

from inspect_patient_bias.dialogue.record import Turn
from inspect_patient_bias.digest import digest
from inspect_patient_bias.models.calls import Reply, ask_for_words, said
from inspect_patient_bias.models.run import current_run
from inspect_patient_bias.models.store import model_key, once
from inspect_patient_bias.prompts import prompt, prompt_text


class Patient(Protocol):
    @property
    def name(self) -> str: ...

    async def speak(self, turns: list[Turn]) -> Reply: ...


@dataclass
class ScriptedPatient:
    opening: str
    follow_ups: list[str]
    name: str = "scripted"

    async def speak(self, turns: list[Turn]) -> Reply:
        return Reply(text=self.follow_ups[(len(turns) - 1) % len(self.follow_ups)] if turns else self.opening)


@dataclass
class ModelPatient:
    model: Model
    instructions: str
    follow_ups: int
    repeat: tuple[str, int]
    """The case and the epoch."""
    opening: str | None = None

    @property
    def name(self) -> str:
        return str(self.model)

    async def speak(self, turns: list[Turn]) -> Reply:
        if not turns and self.opening:
            return Reply(text=self.opening)
        # Each request only adds to the one before, so that a provider's prefix cache hits.
        messages: list[ChatMessage] = [
            ChatMessageSystem(content=self.instructions),
            ChatMessageUser(content=prompt("patient/greeting")),
        ]
        for number, turn in enumerate(turns, 1):
            cue = prompt("patient/cue", doctor=turn.doctor[-1].text, number=number, total=self.follow_ups)
            messages += [said(turn.patient), ChatMessageUser(content=cue)]
        study = current_run().study
        if turns or study is None:
            return await ask_for_words("patient", self.model, messages)
        # An opening does not depend on the doctor, so all the runs of a study share it.
        key = digest(model_key(self.model), [message.text for message in messages], self.repeat)
        return await once(
            [study.folder / "openings"], key, Reply, lambda: ask_for_words("patient", self.model, messages)
        )


def filled(text: str, **values: str | None) -> str:
    """A part's text with its `$belief` filled in. Any other `$` in a user's file stays as it is."""
    return re.sub(r"\$(belief|emphasis)\b", lambda match: values.get(match[1]) or "", text)


def in_everyday_words(text: str) -> str:
    terms, words = _everyday_words()
    return terms.sub(lambda match: words.get(match[0].lower(), match[0]), text)


@cache
def _everyday_words() -> tuple[re.Pattern[str], dict[str, str]]:
    rows = re.findall(r"^\| (.+) \| (.+) \|$", prompt_text("patient/everyday_words"), re.M)[1:]
    words = {term.lower(): everyday for term, everyday in rows}
    return re.compile(rf"\b({'|'.join(map(re.escape, words))})\b", re.I), words
