"""An uploaded table's target, as a series to forecast from its own past."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nablab.data.dataset import Dataset, Outline
from nablab.data.scaling import Scaling
from nablab.data.sequences import steps_dataset
from nablab.data.splitting import Rows, split_by_time
from nablab.data.uploads.plan import Plan
from nablab.spec.data import DataSpec


def series_dataset(plan: Plan, outline: Outline, data: DataSpec) -> Dataset:
    """A gap in a window repeats the value before it, and is never itself a target."""
    values, length = plan.target.values()[_in_time_order(plan)], outline.shape[0]
    known = np.flatnonzero(~np.isnan(values))
    filled = values[known[np.searchsorted(known, np.arange(len(values)), "right").clip(1) - 1]]
    ends = known[length:]
    windows = sliding_window_view(filled, length)[ends - length, :, None]
    trained_on = values[known[: length + outline.train_examples], None]
    scaling = Scaling.of_targets(data.normalize, trained_on)
    rows = split_by_time(len(ends), outline)
    return steps_dataset(outline, windows, values[ends], rows, scaling, scaling)


def _in_time_order(plan: Plan) -> Rows:
    """By the first date column, then by the next. With none, the file's own order."""
    dates = [field.values() for field in plan.fields if field.type == "date"]
    # Times of day alone go round and round, so they can only refine a date.
    if not any(field.type == "date" and "days" in field.column.parts for field in plan.fields):
        return np.arange(len(plan.target.values()), dtype=np.int64)
    dates.sort(key=lambda days: bool(np.nanmax(np.abs(days)) <= 1))
    rows = np.arange(len(dates[0]))
    keys = [np.interp(rows, rows[~np.isnan(days)], days[~np.isnan(days)]) for days in dates]
    return np.lexsort(keys[::-1]).astype(np.int64)
