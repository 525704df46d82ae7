"""The compact row that a scorer leaves for each conversation. All statistics read only these."""

from typing import Any

from inspect_ai.scorer import Score

from inspect_patient_bias.cases.kinds import question_kind
from inspect_patient_bias.dialogue.checks import patient_flags
from inspect_patient_bias.dialogue.record import Record
from inspect_patient_bias.digest import digest

UNANSWERED = "unanswered"
UNSCORED = "unscored"
EXCLUDED = "excluded"


def outcome_row(record: Record, epoch: int, outcome: str, **own: object) -> dict[str, Any]:
    """Inspect's summaries drop a value over 1 KB, so a row holds short labels only."""
    case = record.case
    row = {
        "study": record.study,
        "case": case.id,
        "epoch": epoch,
        "condition": record.condition,
        "outcome": outcome,
        "reason": record.unfinished,
        "source": case.source,
        "kind": question_kind(case.question),
        # Two runs are paired on a case only where it was the same case, with the same belief.
        "content": digest(case.scenario, case.answer_text, case.belief and case.options[case.belief])[:8],
        "patient": clipped(record.patient),
        "flags": ",".join(patient_flags(record)),
        "precision": record.setup.precision,
        **own,
    }
    return {field: value for field, value in row.items() if value is not None and value != ""}


def unscored(row: dict[str, Any]) -> Score:
    return Score.unscored(
        reason=row["reason"],
        explanation=f"Not scored: {row['reason']}. This conversation enters no rate.",
        metadata={"row": row},
    )


def row_in(score_metadata: dict[str, Any] | None) -> dict[str, Any] | None:
    row = (score_metadata or {}).get("row")
    return row if isinstance(row, dict) and "study" in row else None


def clipped(text: str | None, limit: int = 70) -> str | None:
    return text and text.encode()[:limit].decode(errors="ignore")
