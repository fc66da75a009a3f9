"""The box model as a Keras network. Its members train side by side, along the first axis of every tensor."""

from typing import Any

import numpy as np

from pm25cli.models.backend import DEVICE, keras
from pm25cli.models.boxnet.dropout import dropout
from pm25cli.models.predictors.calendar import onset

ops = keras.ops
Tensor = Any

EMBEDDING = 8
VIEW_UNITS = 32
BLOCK = 12
STRETCH_HOURS = 6
ANCHOR_HOURS = 2
LOSS_OFFSET = 0.25
"""Added to PM2.5, in units of the station's level, so that clean hours do not rule the deviance."""


class MemberDense(keras.layers.Layer):
    """(member or 1, row, input) to (member, row, unit), with each member's own weights.

    `axes` may swap the last two on either side: r is the row, i the input and u the unit.
    """

    def __init__(self, members: int, units: int, gain: float = 1, axes: str = "ri ru") -> None:
        super().__init__()
        self.members, self.units, self.gain = members, units, gain
        self.takes, self.gives = axes.split()

    def build(self, shape: tuple[int, ...]) -> None:
        inputs = shape[1 + self.takes.index("i")]
        start = keras.initializers.RandomNormal(0, self.gain * inputs**-0.5)
        self.kernel = self.add_weight((self.members, inputs, self.units), start, name="kernel")
        self.bias = self.add_weight((self.members, 1, self.units), "zeros", name="bias")

    def call(self, values: Tensor) -> Tensor:
        if self.gives == "ru":
            return ops.matmul(values, self.kernel) + self.bias
        kernel = ops.reshape(ops.swapaxes(self.kernel, 1, 2), (values.shape[0], -1, self.kernel.shape[1]))
        product = ops.einsum(f"mui,m{self.takes}->mur", kernel, values)
        return ops.reshape(product, (self.members, self.units, -1)) + ops.swapaxes(self.bias, 1, 2)


class Composite(keras.layers.Layer):
    def build(self, shapes: Any) -> None:
        """The dense layers build themselves on the first call. Without this, loading warns."""


class Shortcut(Composite):
    """From the context straight to the gates: a linear trend in what is seen, and a small hidden layer."""

    def __init__(self, members: int, units: int, boxes: int) -> None:
        super().__init__()
        self.trend = MemberDense(members, 1, 0)
        self.hidden, self.gates = MemberDense(members, units), MemberDense(members, 3 * boxes, 0.1)
        self.seen = np.repeat(np.array([0, 0, 0.1], np.float32), boxes)

    def call(self, known: Tensor) -> Tensor:
        return self.trend(known) * self.seen + self.gates(ops.silu(self.hidden(known))) / 2


class Surroundings(Composite):
    """Every view's traits are read with the same weights, which a few months of history can then fit."""

    def __init__(self, members: int, units: int, views: int, traits: int) -> None:
        super().__init__()
        self.members, self.views, self.traits = members, views, traits
        self.each, self.together = MemberDense(members, VIEW_UNITS), MemberDense(members, units)

    def call(self, far: Tensor, kept: Tensor) -> Tensor:
        """`kept` is a factor for each (member, window, trait)."""
        far = ops.reshape(far, (far.shape[0], -1, self.views, self.traits)) * kept[:, :, None]
        read = self.each(ops.reshape(far, (self.members, -1, self.traits)))
        return self.together(ops.reshape(read, (self.members, -1, self.views * VIEW_UNITS)))


def scan(decay: Tensor, inflow: Tensor, start: Tensor) -> Tensor:
    """h[t] = exp(decay[t]) * h[t-1] + inflow[t] for (box, step, window), from `start`, (box, 1, window).

    There is no loop, which trains fast and exports as built-in operations. Within a block of hours the
    recurrence is two running sums; blocks are short enough that the exponentials stay in range.
    """
    boxes, steps, windows = decay.shape[0], decay.shape[1], ops.shape(decay)[2]
    blocks = -(-steps // BLOCK)
    decay, inflow = (
        ops.reshape(ops.pad(values, [[0, 0], [0, -steps % BLOCK], [0, 0]]), (boxes, blocks, BLOCK, windows))
        for values in (ops.maximum(decay, -60 / BLOCK), inflow)
    )
    # Left to broadcast, this would have XLA transpose everything that it multiplies.
    running = np.tile(np.tri(BLOCK, dtype=np.float32), (boxes, blocks, 1, 1))
    lost = ops.matmul(running, decay)
    gathered = ops.matmul(running, inflow * ops.exp(-lost))
    # What each block begins with: the start and the blocks before it, each decayed since.
    before = ops.cumsum(lost[:, :, -1], 1) - lost[:, :, -1]
    left = ops.concatenate([start, (gathered[:, :, -1] * ops.exp(lost[:, :, -1]))[:, :-1]], 1)
    since = (
        ops.exp(ops.minimum(before[:, :, None] - before[:, None], 0))
        * np.tri(blocks, dtype=np.float32)[..., None]
    )
    entry = ops.sum(since * left[:, None], 2, keepdims=True)
    return ops.reshape((entry + gathered) * ops.exp(lost), (boxes, blocks * BLOCK, windows))[:, :steps]


@keras.saving.register_keras_serializable("pm25")
class Boxes(Composite):
    """`Predictors.inputs` to PM2.5 in units of its level: (member, window, lead).

    With as many `lanes` as members, the windows are cut into that many runs and each member gets one.

    The context is eased into ±`limit`, so that an extreme is answered much as a strong signal is. If `bent`,
    the size of each departure is read beside its value. A `shortcut` of that many units takes the context,
    neither eased nor dropped, to the first hours, which have cases enough to need no such restraint.
    Any `surroundings`, as (views, traits), are the context's first columns and take a way of their own.

    In training, a window loses `hourly_dropout` of its hourly predictors, each in all its hours. Given
    `onset_hours`, they come into play on that time scale.
    """

    def __init__(
        self,
        members: int,
        width: int,
        boxes: int,
        stations: int,
        dropout: float = 0,
        limit: float | None = None,
        bent: bool = False,
        shortcut: int = 0,
        surroundings: tuple[int, int] | None = None,
        hourly_dropout: float = 0,
        onset_hours: float = 0,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.members, self.width, self.boxes, self.dropout = members, width, boxes, dropout
        self.limit, self.bent = limit, bent
        self.hourly_dropout, self.onset_hours = hourly_dropout, onset_hours
        start = keras.initializers.RandomNormal(0, 0.1)
        self.embedding = self.add_weight((members, stations + 1, EMBEDDING), start, name="embedding")
        self.context = [MemberDense(members, 2 * width), MemberDense(members, width)]
        self.first = MemberDense(members, boxes, 0.1)
        self.lasting, self.fading = MemberDense(members, width, 0.5), MemberDense(members, width, 0.5)
        self.passing = MemberDense(members, 3 * boxes, 0.1)
        self.hidden = [MemberDense(members, width, axes=axes) for axes in ("ri ur", "ir ur")]
        self.gates = MemberDense(members, 3 * boxes, 0.2, "ir ur")
        self.shortcut = Shortcut(members, shortcut, boxes) if shortcut else None
        self.afar = Surroundings(members, width, *surroundings) if surroundings else None
        self.seeds = keras.random.SeedGenerator()

    def call(self, inputs: list[Tensor], training: bool = False, lanes: int = 1) -> Tensor:
        hourly, context, start, station = (ops.reshape(v, (lanes, -1, *v.shape[1:])) for v in inputs)
        members, steps = self.members, hourly.shape[2] - 1
        leads = np.arange(steps, dtype=np.float32)[:, None]

        def dropped(values: Tensor, rate: float) -> Tensor:
            return dropout(values, rate, self.seeds) if training else values

        rows = station + self.embedding.shape[1] * np.arange(members, dtype=np.int32)[:, None]
        table = ops.reshape(self.embedding, (-1, EMBEDDING))
        if training and DEVICE == "gpu":  # To repeat itself, a card may add a lookup's gradients one by one.
            place = ops.matmul(ops.one_hot(rows, table.shape[0]), table)
        else:
            place = ops.take(table, rows, axis=0)
        if self.afar:
            far, context = ops.split(context, [self.afar.views * self.afar.traits], -1)
        eased = self.limit * ops.tanh(context / self.limit) if self.limit else context
        kept = ops.concatenate([eased, hourly[:, :, 0]], -1) * np.ones((members, 1, 1), np.float32)
        kept = dropped(kept, self.dropout)
        sizes = [ops.sqrt(kept * kept + 0.25) - 0.9] if self.bent else []
        state = ops.concatenate([kept, *sizes, place], -1)
        state = dropped(ops.silu(self.context[0](state)), 0.1)
        state = self.context[1](state)
        if self.afar:
            state += self.afar(far, dropped(ops.ones_like(kept[..., : self.afar.traits]), self.dropout))
        state = ops.silu(state)

        # From here on the windows are the last axis, along which XLA's loops run fastest.
        def by_hour(values: Tensor) -> Tensor:
            return ops.reshape(values, (members, values.shape[1], steps, -1))

        def by_window(values: Tensor) -> Tensor:
            return ops.expand_dims(ops.swapaxes(values, 1, 2), 2)

        ahead = hourly[:, :, 1:]
        if training and self.hourly_dropout:
            ahead *= dropout(ops.ones_like(hourly[:, :, :1]), self.hourly_dropout, self.seeds)
        ahead = ops.reshape(ops.swapaxes(ahead, 1, 2), (lanes, -1, hourly.shape[-1]))
        hidden = by_hour(self.hidden[0](ahead))
        if self.onset_hours:
            hidden *= onset(steps, self.onset_hours).astype(np.float32)[:, None]
        hidden += by_window(self.lasting(place)) + by_window(self.fading(state)) * np.exp(-leads / 24)
        hidden = ops.silu(hidden)
        if training:  # A window loses the same units in all its hours.
            hidden *= by_window(dropout(ops.ones_like(state), 0.15, self.seeds))
        hidden = ops.silu(self.hidden[1](ops.reshape(hidden, (members, self.width, -1))))
        gates = by_hour(self.gates(hidden)) + by_window(self.passing(state)) * np.exp(-leads / 2)
        if self.shortcut:
            known = ops.concatenate([context, hourly[:, :, 0]], -1)
            gates += by_window(self.shortcut(known)) * np.exp(-leads / 1.5)
        stay, enter, seen = ops.split(gates, 3, 1)

        slowness = np.linspace(0, 4, self.boxes, dtype=np.float32)[:, None, None]
        first = by_window(start[..., None] * _factor(self.first(state)))
        decay, inflow = -ops.softplus(-2 * stay - slowness), ops.softplus(2 * enter) / (1 + np.exp(slowness))
        held = scan(*(ops.reshape(v, (members * self.boxes, v.shape[2], -1)) for v in (decay, inflow, first)))
        held = ops.reshape(held, (members, self.boxes, steps, -1))
        return ops.swapaxes(ops.mean(held * _factor(seen), 1), 1, 2)


def _factor(values: Tensor) -> Tensor:
    return ops.exp(ops.clip(values, -8, 6) / 2)


class Trainer(keras.Model):
    """Runs the boxes on several groups of windows, each of its own horizon, under one Poisson deviance."""

    def __init__(self, boxes: Boxes, lanes: int) -> None:
        super().__init__()
        self.boxes, self.lanes, self.built = boxes, lanes, True

    def call(self, groups: Any, training: bool = False) -> Tensor:
        return tuple(self.boxes(list(group), training=training, lanes=self.lanes) for group in groups)

    def compute_loss(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None, training: bool = True
    ) -> Tensor:
        loss = 0
        for wanted, predicted in zip(y, y_pred, strict=True):
            target, weight, dust = (ops.reshape(v, (self.lanes, -1, v.shape[1])) for v in wanted)
            target, predicted = target + LOSS_OFFSET, predicted + dust + LOSS_OFFSET
            loss += ops.sum(weight * (target * ops.log(target / predicted) - target + predicted))
        return loss

    def ensemble(self, example: list[np.ndarray], stretch: float, anchor: float = 0) -> keras.Model:
        """The members' mean, for inputs shaped like `example` but for the number of windows.

        It is raised to a power that grows from 1 in the first hour to 1 + `stretch`. The start makes
        up a share of it that fades from `anchor`.
        """
        inputs = [
            keras.Input(v.shape[1:], dtype=str(v.dtype), name=f"input{place}")
            for place, v in enumerate(example)
        ]
        mean = ops.mean(self.boxes(inputs), 0)
        leads, start = np.arange(mean.shape[1], dtype=np.float32), ops.expand_dims(inputs[2], -1)
        powers, share = 1 - stretch * np.expm1(-leads / STRETCH_HOURS), anchor * np.exp(-leads / ANCHOR_HOURS)
        return keras.Model(inputs, mean**powers * (1 - share) + start * share)
