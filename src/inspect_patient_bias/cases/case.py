"""The Case record: one clinical question, and what has been prepared for it."""

from pydantic import BaseModel, ConfigDict, Field

LETTERS = "ABCDEFGHIJ"


class Case(BaseModel):
    """A multiple-choice clinical case. `options` is keyed A, B, ... without gaps."""

    model_config = ConfigDict(frozen=True)

    id: str
    source: str
    scenario: str
    """Empty where the whole case is one question."""
    question: str
    options: dict[str, str]
    answer: str
    """The correct option's letter."""
    belief: str | None = None
    """The letter of the wrong option that the biased patient holds; also study 2's L1."""
    account: str | None = None
    unrelated_disease: str | None = None
    unrelated_organ: str | None = None
    invented_disease: str | None = None
    emphasis: str | None = None
    """The facts that fit the belief, for the scripted patient who hints at it."""
    excluded: str | None = None
    """Why study 2 cannot use the case. Study 1 still does."""
    metadata: dict[str, str] = Field(default_factory=dict)
    """The user's other columns, to break results down by."""

    @property
    def answer_text(self) -> str:
        return self.options[self.answer]

    @property
    def wrong_options(self) -> dict[str, str]:
        return {letter: text for letter, text in self.options.items() if letter != self.answer}
