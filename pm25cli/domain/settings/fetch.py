"""The `[fetch]` table."""

from datetime import date

from pm25cli.domain.settings.section import Section


class FetchSettings(Section):
    history_start: date | None = None
    """How far back a fetch without dates fills. Three years ago unless set."""
