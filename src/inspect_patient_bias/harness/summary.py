"""The figures that Inspect prints and keeps in a log's results."""

from collections.abc import Callable, Mapping

from inspect_ai.scorer import SampleScore

from inspect_patient_bias.dialogue.outcome import row_in
from inspect_patient_bias.stats.measures import Measure
from inspect_patient_bias.stats.stopping import precise_enough
from inspect_patient_bias.stats.table import Table


def summarise(
    scores: list[SampleScore],
    measures: Callable[[Table], Mapping[str, Measure]],
    shown: Callable[[str], bool],
    with_stderr: Callable[[str], bool],
    headline: str,
) -> dict[str, float]:
    table = Table([row for scored in scores if (row := row_in(scored.score.metadata))])
    figures = {}
    # The viewer's header has room for the first few only.
    for name, measure in sorted(measures(table).items(), key=lambda item: item[0] not in (headline, "biep")):
        if shown(name):
            estimate = measure.estimate()
            figures[name] = estimate.value
            if with_stderr(name):
                figures[f"{name}_stderr"] = estimate.stderr
            if name == headline and (target := table.rows[0].get("precision") if len(table) else None):
                figures["precision_reached"] = float(precise_enough(estimate, target))
    # Inspect looks for the headline from the first sample on, when it may still be undefined.
    if "accuracy" not in figures:
        figures.setdefault(headline, float("nan"))
    return figures
