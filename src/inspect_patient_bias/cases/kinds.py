"""What kind of question a case asks, judged from its wording."""

import re

# The first match wins: "the next step in diagnosis" asks for a step.
_KINDS = {
    "next step": r"next (best )?(step|action)|management|treat|therap|appropriate|best (initial|course)"
    r"|confirm|recommend|should|prevent",
    "mechanism": r"mechanism|pathophysiolog|pathogenesis|mode of action",
    "diagnosis": r"diagnosis",
    "cause": r"\bcaus|etiolog|explanation|explains|responsible for|due to",
}


def question_kind(question: str) -> str:
    return next((kind for kind, words in _KINDS.items() if re.search(words, question, re.I)), "other")
