"""How long and how noisily `boxnet` trains, which depends on how much there is to learn."""

from dataclasses import dataclass

import numpy as np

from pm25cli.features.examples import Examples

EPOCHS = (3, 120)


@dataclass(frozen=True)
class Recipe:
    epochs: int
    first_hour_weight: float
    """Errors in the first hours are small, and without a weight would hardly be fitted."""
    context_dropout: float
    skipped_share: float
    """Of each batch, by each member. Small batches of its own keep a member from learning days by heart."""

    @classmethod
    def of(cls, examples: Examples, horizon: int) -> "Recipe":
        """A short history overfits sooner, and one without weather far sooner."""
        years, regions = len(examples.issues) / 8760, max(1, len(examples.stations) / 12)

        def epochs(pace: int) -> int:
            return int(np.clip(pace * (years * regions**0.5) ** 0.5, *EPOCHS))

        if not examples.panel.weather_names:
            return cls(epochs(8), first_hour_weight=25, context_dropout=0.1, skipped_share=0.75)
        return cls(
            epochs(20 if horizon <= 24 else 30), first_hour_weight=10, context_dropout=0.25, skipped_share=0
        )
