"""From a table of the past to the steps that follow it, for each of its series."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from nablab.data.dataset import Future, Outline, Rows
from nablab.data.errors import InputError
from nablab.data.reading.cells import all_numbers, of_text
from nablab.data.reading.table import Table, cell_error, pick, quoted, some
from nablab.data.recipe import BadCell, Recipe, Spelling, cell_values, read_column
from nablab.data.scaling import Floats
from nablab.data.sequences import STEPS_AHEAD, gaps_filled
from nablab.data.uploads.examples import in_time_order, instants, series_rows

_MOST_ROWS = 1_000_000  # of a future: series × steps ahead
_RECENT = 60  # dates, from which their spacing is taken
_SECONDS_A_DAY = 86_400


def future_of(table: Table, outline: Outline, recipe: Recipe, layout: Sequence[str]) -> Future:
    """Each series goes on from its last known value. `layout` is the training table's columns."""
    try:
        return _Past(table, recipe, layout).future(outline.shape[0], outline.horizon)
    except BadCell as bad:
        raise cell_error(table, bad.row, bad.column, bad.cause) from None


class _Past:
    def __init__(self, table: Table, recipe: Recipe, layout: Sequence[str]) -> None:
        self._table, self._layout = table, layout
        self._keys: dict[str, list[str]] = {}
        self._dates: dict[str, Floats] = {}
        self._further: list[list[str]] = []
        if "timeline" not in recipe:
            self._values = all_numbers(table, recipe["columns"])
            return
        targets, keys = recipe["timeline"]["targets"], recipe["timeline"]["keys"]
        self._values = np.column_stack([self._read(*one) for one in targets.items()])
        for name in recipe["columns"][len(targets) :]:
            self._further += pick(table, [name], layout)
            inputs = [one for one in recipe["inputs"] if one["column"] == name]
            read_column(self._further[-1], recipe["spellings"][name], inputs)  # to name a bad line
        for name in filter(self._has, recipe["timeline"]["dates"]):
            if not np.isnan(days := self._read(name, recipe["timeline"]["dates"][name])).all():
                self._dates[name] = days
        if recipe["timeline"]["dates"] and not self._dates:
            table.remarks.note("The table has no dates, so its last row is taken as the latest.")
        self._keys = {name: pick(table, [name], layout)[0] for name in filter(self._has, keys)}
        if absent := [quoted(name) for name in keys if name not in self._keys]:
            table.remarks.note(f"The table has no {some(absent)} to tell its series apart by.")

    def _has(self, name: str) -> bool:
        with suppress(InputError):
            return bool(pick(self._table, [name], self._layout))
        return False

    def _read(self, name: str, how: Spelling) -> Floats:
        return cell_values(pick(self._table, [name], self._layout)[0], how, name)

    def _series(self, length: int) -> list[Rows]:
        """The rows of those that are long enough, up to the last whose values are known."""
        order = in_time_order([*self._dates.values()], len(self._values))
        keys = [of_text(cells).codes.astype(np.int64) + 1 for cells in self._keys.values()]
        known, long, short = np.isfinite(self._values.sum(axis=1)), [], []
        for rows in filter(len, series_rows(keys, order)):
            if known[rows].sum() >= length:
                long.append(rows[: np.flatnonzero(known[rows])[-1] + 1])
            else:
                short.append(quoted(", ".join(cells[rows[0]] for cells in self._keys.values())))
        need = f"The net needs the last {length:,} values of a series"
        if not long:
            raise InputError((), f"{need}, and the table has none so long.")
        if short:
            self._table.remarks.note(f"{need}, so it can't forecast {some(short)}.")
        return long

    def future(self, length: int, horizon: int) -> Future:
        series, windows = self._series(length), []
        if len(series) > (most := _MOST_ROWS // horizon):
            raise InputError((), f"This net forecasts up to {most:,} series at a time. Send fewer.")
        for rows in series:
            steps = zip(rows[-length:], gaps_filled(self._values[rows])[-length:], strict=True)
            windows.append([[*own, *(one[row] for one in self._further)] for row, own in steps])
        names, ends = [*self._keys], np.repeat([rows[-1] for rows in series], horizon)
        columns = [[cells[row] for row in ends] for cells in self._keys.values()]
        if self._dates:
            days = instants([*self._dates.values()])
            names.append(next(iter(self._dates)))
            columns.append([one for rows in series for one in later_dates(days[rows], horizon)])
        columns.append([str(step + 1) for step in range(horizon)] * len(series))
        return Future(windows, Table.of([*names, STEPS_AHEAD], columns, self._table.remarks))


def later_dates(days: Floats, count: int) -> list[str]:
    """Spaced as the latest were: by months, by working days, or by their usual gap."""
    seconds = np.unique(np.round(days * _SECONDS_A_DAY).astype(np.int64))[-_RECENT:]
    if len(seconds) < 2:
        return [""] * count
    ahead, gap = np.arange(1, count + 1), int(np.quantile(np.diff(seconds), 0.5, method="lower"))
    later = (seconds[-1] + gap * ahead).astype("datetime64[s]")
    if (seconds % _SECONDS_A_DAY).any():
        return [str(one).replace("T", " ") for one in later]
    dates = (seconds // _SECONDS_A_DAY).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    later_months = months[-1] + np.diff(months).min() * ahead
    month_ends = (later_months + 1).astype("datetime64[D]") - 1
    if ((dates + 1).astype("datetime64[M]") != months).all():
        later = month_ends
    elif not np.ptp(into_month := dates - months):
        later = np.minimum(later_months + into_month[-1], month_ends)
    elif gap == _SECONDS_A_DAY and len(dates) > 5 and np.is_busday(dates).all():
        later = np.busday_offset(dates[-1], ahead)
    return [str(one) for one in later.astype("datetime64[D]")]
