"""`boxnet`, the default model: a learned box model of the air above each station."""

from pm25cli.models.boxnet.model import BoxNet

__all__ = ["BoxNet"]
