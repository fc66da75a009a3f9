"""`cnn-lstm` and its comparison models, `lstm` and `bpnn`. Each reads one station's last hours.

"Application of CNN-LSTM Algorithm for PM2.5 Concentration Forecasting in the Beijing-Tianjin-Hebei
Metropolitan Area". The defaults are its Table 3.
"""

from typing import Annotated, Literal

from pydantic import Field

from pm25cli.models.papers.network import NetworkModel, NetworkOptions, Tensor
from pm25cli.models.papers.tabular import HistoryOptions

Size = Annotated[int, Field(ge=1, le=4096)]
Sizes = Annotated[tuple[Size, ...], Field(min_length=1, max_length=8)]


class LstmOptions(HistoryOptions, NetworkOptions):
    """`lstm` is in both papers. It has CR-LSTM's inputs and CNN-LSTM's layers."""

    units: Sizes = (50, 100, 150)
    dropout: float = Field(default=0.3, ge=0, lt=1)


class BackPropagationOptions(LstmOptions):
    inputs: Literal["pm25", "significant", "all"] = "significant"
    lag: int | None = Field(default=1, ge=1, le=168)
    epochs: int = Field(default=20, ge=1)
    patience: int = Field(default=0, ge=0)


class CnnLstmOptions(BackPropagationOptions):
    kernels: Size = 10
    kernel_size: tuple[Size, Size] = (1, 2)
    """Hours, then variables."""
    stride: tuple[Size, Size] = (1, 1)


def stacked_lstm(sequence: Tensor, units: tuple[int, ...], l2: float) -> Tensor:
    """(sample, hour, feature) to the top layer's last output."""
    from pm25cli.models.backend import keras

    for depth, size in enumerate(units, 1):
        sequence = keras.layers.LSTM(
            size,
            kernel_regularizer=keras.regularizers.L2(l2),
            return_sequences=depth < len(units),
            unroll=sequence.shape[1] == 1,
            use_cudnn=False,
        )(sequence)
    return sequence


class SeriesNetwork[Options: LstmOptions](NetworkModel[Options]):
    """The last hours to features, dropout, and one output for every lead."""

    def features(self, hours: Tensor) -> Tensor:
        return stacked_lstm(hours, self.options.units, self.options.l2)

    def layers(self, recent: Tensor, auxiliary: Tensor) -> list[Tensor]:
        from pm25cli.models.backend import keras

        features = keras.layers.Dropout(self.options.dropout)(self.features(recent[:, 0]))
        return [keras.ops.expand_dims(keras.layers.Dense(self.horizon)(features), 1)]


class Lstm(SeriesNetwork[LstmOptions]):
    name, options_type = "lstm", LstmOptions


class BackPropagation(SeriesNetwork[BackPropagationOptions]):
    name, options_type = "bpnn", BackPropagationOptions

    def features(self, hours: Tensor) -> Tensor:
        from pm25cli.models.backend import keras

        values, penalty = keras.layers.Flatten()(hours), keras.regularizers.L2(self.options.l2)
        for size in self.options.units:
            values = keras.layers.Dense(size, "tanh", kernel_regularizer=penalty)(values)
        return values


class CnnLstm(SeriesNetwork[CnnLstmOptions]):
    name, options_type = "cnn-lstm", CnnLstmOptions

    def features(self, hours: Tensor) -> Tensor:
        from pm25cli.models.backend import keras

        options, layers = self.options, keras.layers
        image = keras.ops.expand_dims(hours, -1)
        maps = layers.Conv2D(options.kernels, options.kernel_size, options.stride, "same")(image)
        maps = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(maps))
        return super().features(layers.Reshape((maps.shape[1], -1))(maps))
