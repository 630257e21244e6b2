"""Settings of the context and answer relevance graders."""

from judgelab.section import Section

AUTO = "auto"


class RelevanceSettings(Section):
    """Model names. `auto` takes an English model for English text and a multilingual one for the rest."""

    cross_encoder: str = AUTO
    embedder: str = AUTO
