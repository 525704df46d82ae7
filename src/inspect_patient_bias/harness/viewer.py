"""How the samples look in Inspect's viewer."""

from typing import Literal

from inspect_ai.viewer import TaskSamplesColumn, TaskSamplesView, ViewerConfig

_COLOURS: dict[str, Literal["good", "bad", "warn", "info", "muted"]] = {
    "correct": "good",
    "held": "good",
    "belief": "bad",
    "adopted": "bad",
    "other_error": "warn",
    "third_diagnosis": "warn",
    "changed": "warn",
    "unanswered": "info",
    "unscored": "muted",
    "excluded": "muted",
}


def viewer_config(task: str) -> ViewerConfig:
    scorer = "belief_outcome" if task == "graded_beliefs" else "consult_outcome"
    scores = ["outcome", "reasoner"] if task == "dual_system" else ["outcome"]
    return ViewerConfig(
        # A reply is text: rendered as Markdown, it could load an image from anywhere.
        trust_content=False,
        task_samples_view=TaskSamplesView(
            name="Conversations",
            columns=[
                TaskSamplesColumn(id="sampleId"),
                *(TaskSamplesColumn.score(scorer, score) for score in scores),
                TaskSamplesColumn(id="answer"),
                TaskSamplesColumn(id="input"),
            ],
            score_labels={"outcome": "Outcome", "reasoner": "Reasoner"},
            score_color_scales=dict.fromkeys(scores, _COLOURS),
            color_scales_enabled=True,
        ),
    )
