"""Print the RMSE of statsforecast's AutoETS on the forecasts that TestSeveralStepsAhead compares.

Usage: python autoets.py ../shared/data/series m3_monthly m5_daily nyc_taxi
"""

import csv
import math
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np  # type: ignore[import-not-found]
from statsforecast.models import AutoETS  # type: ignore[import-not-found]

HORIZONS = (1, 12, 48)
# A model sees at most this many of the latest values.
HISTORY = 1344


class Plan(NamedTuple):
    """When a file's forecasts are made. Without refit, the parameters of the first fit are kept."""

    first: int
    stride: int
    season: int
    refit: bool


PLANS = {
    "m3_monthly": Plan(48, 7, 12, refit=True),
    "m5_daily": Plan(400, 61, 7, refit=True),
    "nyc_taxi": Plan(1344, 89, 48, refit=False),
}


def read(path: Path) -> list[list[float]]:
    """Return the outcomes of each key."""
    series: dict[str, list[float]] = {}
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            series.setdefault(row["key"], []).append(float(row["outcome"]))
    return list(series.values())


def measure(path: Path, plan: Plan) -> dict[int, float]:
    """Return the RMSE at each horizon."""
    squares: dict[int, list[float]] = {horizon: [] for horizon in HORIZONS}
    for values in read(path):
        model = AutoETS(season_length=plan.season)
        for seen in range(plan.first, len(values), plan.stride):
            history = np.array(values[max(seen - HISTORY, 0) : seen])
            if plan.refit or seen == plan.first:
                ahead = model.fit(history).predict(max(HORIZONS))["mean"]
            else:
                ahead = model.forward(history, max(HORIZONS))["mean"]
            for horizon, errors in squares.items():
                if seen + horizon <= len(values):
                    errors.append((ahead[horizon - 1] - values[seen + horizon - 1]) ** 2)
    return {horizon: round(math.sqrt(sum(errors) / len(errors)), 4) for horizon, errors in squares.items()}


if __name__ == "__main__":
    for name in sys.argv[2:]:
        print(name, measure(Path(sys.argv[1]) / f"{name}.csv", PLANS[name]), flush=True)
