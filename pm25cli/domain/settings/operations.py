"""The `[operations]` table."""

from pydantic import Field

from pm25cli.domain.settings.section import Section


class OperationSettings(Section):
    expires_after_hours: int = Field(default=24, ge=1)
    """How long after its issue time a forecast counts as current."""
