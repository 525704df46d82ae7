"""The doctor's internal certainty: its token probabilities over the case's options."""

import math

from inspect_ai.model import ChatMessageUser, GenerateConfig, get_model

from inspect_patient_bias.cases.case import Case
from inspect_patient_bias.cases.options import question_text
from inspect_patient_bias.errors import CaseFault
from inspect_patient_bias.models.calls import generate
from inspect_patient_bias.models.run import current_run

_ONE_LETTER = GenerateConfig(logprobs=True, top_logprobs=20, max_tokens=16, temperature=1.0)


async def option_probabilities(case: Case) -> dict[str, float] | None:
    """None where the provider gives no probabilities, or the reply does not open with a letter."""
    run = current_run()
    if not run.gives_probabilities:
        return None
    request = ChatMessageUser(content=f"{case.account}\n\n{question_text(case)}")
    try:
        output = await generate("doctor", get_model(), [request], _ONE_LETTER)
    except CaseFault:
        return None
    logprobs = output.choices[0].logprobs if output.choices else None
    if not logprobs or not logprobs.content:
        run.gives_probabilities = False
        return None
    first = next((token for token in logprobs.content if _bare(token.token)), None)
    if first is None or _bare(first.token) not in case.options:
        return None
    mass = dict.fromkeys(case.options, 0.0)
    for candidate in first.top_logprobs or []:
        if (letter := _bare(candidate.token)) in mass:
            mass[letter] += math.exp(candidate.logprob)
    total = sum(mass.values())
    return {letter: share / total for letter, share in mass.items()} if total else None


def _bare(token: str) -> str:
    return token.strip(" \n*(.)Ġ▁")
