"""Splitting a text that holds both a case and its question, as MedQA's do."""

import re

_SENTENCE_START = re.compile(
    r"\n\s*|(?<!\bDr)(?<!\bMr)(?<!\bMs)(?<!\bMrs)(?<!\bSt)(?<!\bvs)(?<!\bFig)(?<!\bU\.S)[.!?][\"”’)]?\s+(?=[A-Z“\"])"
    r"|(?<=[\w%).:]) ?(?=(?:Which|What) [a-z])"
)
_ASKS = re.compile(r"\b(which|what|how|why|where|when|who|most|best|following)\b", re.I)
_QUOTED = re.compile(r"[\"”’] ")
# A rounding rule, or MedQA's mark for the column titles of the options.
_PART_OF_QUESTION = re.compile(r"\s*(\([^\n]{0,200}\)\.?|\$\$\$.*|[*_]+|</\w+>)?\s*", re.S)


def split_vignette(text: str) -> tuple[str, str]:
    """The scenario and the question. A table or abstract that follows the question joins the scenario."""
    text = without_stray_quote(text)
    starts = [0, *(match.end() for match in _SENTENCE_START.finditer(text) if match.end() < len(text))]
    mark = text.rfind("?")
    start = max(position for position in starts if position <= max(mark, 0))
    if mark < 0 or _QUOTED.match(text, mark + 1) or not (mark == len(text) - 1 or _ASKS.search(text[start:mark])):
        return text[: starts[-1]].strip(), text[starts[-1] :]
    if _PART_OF_QUESTION.fullmatch(text, mark + 1):
        return text[:start].strip(), text[start:]
    return f"{text[:start].strip()}\n{text[mark + 1 :].strip()}".strip(), text[start : mark + 1]


def without_stray_quote(text: str) -> str:
    """MedQA has lone closing quotes, left by the way it was scraped."""
    text = text.strip()
    stray = text.endswith(('?"', '\n"')) or (text.endswith('."') and text.count('"') % 2)
    return text[:-1].rstrip() if stray and not text.startswith('"') else text
