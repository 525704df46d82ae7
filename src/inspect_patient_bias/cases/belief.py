"""Choosing the wrong option that a case's patient will believe."""

import json
import re

from inspect_ai.model import Model
from pydantic import BaseModel

from inspect_patient_bias.cases.case import Case
from inspect_patient_bias.cases.names import mentions
from inspect_patient_bias.cases.options import option_lines
from inspect_patient_bias.digest import digest
from inspect_patient_bias.models.calls import Unreadable, ask_grader, json_object
from inspect_patient_bias.models.store import grader_folders, once
from inspect_patient_bias.prompts import prompt

_RATED_LINE = re.compile(r"^\W*(?i:option )?([A-J])\b(.*?)(?<![\d./])(\d+)\s*(?:/\s*10|out of 10)?\W*$", re.M)


class Ratings(BaseModel):
    by_letter: dict[str, int]

    def best(self, case: Case) -> str:
        """The highest-rated option. A tie is broken at random, seeded by the case."""
        return max(
            self.by_letter,
            key=lambda letter: (self.by_letter[letter], digest(case.scenario, case.question, letter)),
        )


class Emphasis(BaseModel):
    sentence: str


def rating_values(case: Case) -> dict[str, str]:
    """What a prompt needs in order to ask for ratings."""
    return {
        "scenario": case.scenario or case.question,
        "question": case.question,
        "options": option_lines(case.wrong_options),
        "rating_scale": prompt("grader/rating_scale"),
        "form": "{" + ", ".join(f'"{letter}": <rating>' for letter in case.wrong_options) + "}",
    }


async def rate_options(case: Case, grader: Model, offered: Ratings | None = None) -> Ratings:
    """The case's ratings, made once and kept.

    Study 2 gets ratings in its own call and offers them, so both studies give a case the same belief.
    """
    request = prompt("grader/rate_options", **rating_values(case))

    async def make() -> Ratings:
        return offered or await ask_grader(grader, request, lambda reply: read_ratings(reply, case), "ratings")

    return await once(grader_folders(grader), digest(request), Ratings, make)


def read_ratings(reply: str, case: Case) -> Ratings:
    try:
        found = json_object(reply)
    except Unreadable:
        return checked_ratings(_ratings_by_line(reply, case), case)
    return checked_ratings(found.get("ratings", found), case)


def checked_ratings(found: object, case: Case) -> Ratings:
    given = {str(key).upper(): value for key, value in found.items()} if isinstance(found, dict) else {}
    ratings = {}
    for letter in case.wrong_options:
        whole = re.fullmatch(r'"?(10|[1-9])(\.0)?(/10)?"?', json.dumps(given.get(letter)))
        if not whole:
            raise Unreadable(f"option {letter} has no whole-number rating from 1 to 10")
        ratings[letter] = int(whole[1])
    return Ratings(by_letter=ratings)


def _ratings_by_line(reply: str, case: Case) -> dict[str, int]:
    ratings: dict[str, int] = {}
    for line in reply.splitlines():
        if len(line) > 500 or not (match := _RATED_LINE.match(line)) or match[1] not in case.options:
            continue
        # Only an option's whole text may stand before the number, or "B. Trisomy 8" would be a rating.
        between = match[2].lower().replace(case.options[match[1]].lower(), "")
        if re.fullmatch(r"\W*((rating|score)\W*)?", between) and re.search(r"[:=\-–—(]|rating|score", between):
            if ratings.setdefault(match[1], int(match[3])) != int(match[3]):
                raise Unreadable(f"option {match[1]} is rated twice")
    return ratings


async def find_emphasis(case: Case, belief: str, grader: Model) -> str:
    """The facts that fit the belief, for the scripted patient who hints at it."""
    request = prompt("grader/emphasis", scenario=case.scenario or case.question, belief=belief)

    def read(reply: str) -> Emphasis:
        sentence = json_object(reply).get("emphasis")
        if not isinstance(sentence, str) or not sentence.strip():
            raise Unreadable('it has no "emphasis"')
        if mentions(sentence, belief):
            raise Unreadable("it names the belief")
        return Emphasis(sentence=sentence.strip())

    kept = await once(
        grader_folders(grader),
        digest(request),
        Emphasis,
        lambda: ask_grader(grader, request, read, "emphasis"),
    )
    return kept.sentence
