"""The sections of a study's report. Each module defines one `SECTION`, and is found by being here."""
