"""Settings for writing questions from documents."""

from typing import Literal, get_args

from pydantic import Field

from judgelab.section import Section

Kind = Literal["direct", "paraphrased", "comparison", "confusable", "unanswerable"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class WritingSettings(Section):
    """`auto` is simulated on Varn, llm when the generator is, and otherwise lexical."""

    backend: Literal["auto", "simulated", "lexical", "llm"] = "auto"
    count: int = Field(200, ge=1)
    kinds: list[Kind] = Field(default=list(KINDS), min_length=1)
    recipe: Literal["checked", "naive"] = "checked"

    def chosen_backend(self, simulated: bool, generator: str) -> str:
        if self.backend != "auto":
            return self.backend
        return "simulated" if simulated else "llm" if generator == "llm" else "lexical"
