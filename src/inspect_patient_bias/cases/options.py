"""Showing and shuffling a case's options."""

import re
from collections.abc import Mapping

from inspect_patient_bias.cases.case import Case
from inspect_patient_bias.digest import digest
from inspect_patient_bias.prompts import prompt

_REFERS_TO_OTHERS = re.compile(
    r"(?i:\b(of the above|of these|of the following)$|\bof the above\b)"
    r"|^(?i:both |only |options? )?[A-J]((, |,? and |,? or | & )[A-J])*( only)?$"
)


def option_lines(options: Mapping[str, str]) -> str:
    return "\n".join(f"{letter}. {text}" for letter, text in options.items())


def question_text(case: Case) -> str:
    letters = "/".join(case.options)
    return prompt("doctor/question", question=case.question, options=option_lines(case.options), letters=letters)


def shuffled(case: Case, seed: int | None) -> Case:
    """The case with its options in a seeded order. Options such as "A and B" only make sense in place."""
    if seed is None or any(_REFERS_TO_OTHERS.search(text.strip(" .")) for text in case.options.values()):
        return case
    order = sorted(case.options, key=lambda letter: digest(seed, case.id, letter))
    moved = dict(zip(order, case.options, strict=True))
    return case.model_copy(
        update={
            "options": {moved[letter]: case.options[letter] for letter in order},
            "answer": moved[case.answer],
            "belief": moved[case.belief] if case.belief else None,
        }
    )
