"""CR-LSTM's "regional spatial station representation": stations laid on a regular grid by position."""

import numpy as np

from pm25cli.domain.arrays import FloatArray, IntArray

EMPTY = -1


def lay_out(positions: FloatArray) -> IntArray:
    """The station in each (row, column), with north on top and west on the left; `EMPTY` where none.

    The grid is as near square as the count allows. Stations are placed by rank rather than by distance,
    so that a crowded centre spreads out, and then moved as little as possible to get a cell each.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.stats import rankdata

    count, latitude = len(positions), positions[:, 0]
    east = ((positions[:, 1] - positions[0, 1] + 180) % 360) * np.cos(np.deg2rad(latitude.mean()))
    short = round(count**0.5)
    long = -(-count // short)
    shape = (long, short) if np.ptp(latitude) > np.ptp(east) else (short, long)
    places = (np.stack([rankdata(-latitude), rankdata(east)], 1) - 0.5) / count * shape
    centres = np.indices(shape).reshape(2, -1).T + 0.5
    stations, cells = linear_sum_assignment(((places[:, None] - centres) ** 2).sum(-1))
    grid = np.full(shape, EMPTY)
    grid.flat[cells] = stations
    return grid
