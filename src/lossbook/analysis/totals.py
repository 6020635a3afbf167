"""Find the rows that add up other rows: by arithmetic, whatever they are called, or else by their label."""

import numpy as np
import pandas as pd

from lossbook.analysis.numbers import matches
from lossbook.inputs import Floats

_TOTAL = "totals?|totale|sum|summe|gesamt|ergebnis"
_ROUNDING = 1e-3  # of a total: its parts may have been rounded
_ROUGHLY = 1e-2  # of a sum: a series of rounded numbers keeps its rule only so well
_MOST_COLUMNS = 8  # each one more is another opportunity for a chance sum
_FOOTER = 3  # rows: room for a total, an average and one more
_STATISTICS, _DIGITS = 8, 6  # the most rows in a footer of statistics, and the most decimals that count
_DEEPEST = 4  # levels of totals, such as month, quarter, year and all
_FLOAT_NOISE = 1e-6  # of a column's largest value: single precision blurs smaller differences
_PROOF = 5.0  # log10 of the odds against chance, after tolls: high, since many sums are tried
_TOLL = 1.0  # log10 odds that each total must earn, so that weak ones do not add up to a proof
_PATIENCE = 20  # totals in a row that prove nothing, as those of one-row groups do, before the search ends


def find_totals(texts: pd.DataFrame, numbers: pd.DataFrame) -> pd.Series:
    """Mark the rows of totals. The first column of `numbers` is the target."""
    y = numbers.iloc[:, 0]
    rest = _without_statistics(numbers.iloc[:, :_MOST_COLUMNS].dropna(how="all"))
    rest = _without_average(rest)  # it may stand above a total
    # A run with one level of subtotals in it adds up to twice its total, and so on. Peel the outermost first.
    for depth in range(_DEEPEST, 0, -1):
        for rows in (rest, rest[::-1]):  # a total stands below its run, or above
            if chain := _chain(rows.fillna(0).to_numpy(), depth):
                rest = rest.drop(rows.index[chain])
                break
    return _labelled(texts, y) | (y.notna() & ~y.index.isin(_without_average(rest).index))


def _without_statistics(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop a footer in which each row is a statistic of the rows above, to each cell's last digit."""
    values = rows.loc[:, rows[:-_STATISTICS].count() > 1].to_numpy()
    if values.shape[1] < 2:
        return rows
    for at in range(len(rows) - _STATISTICS, len(rows) - 1):
        above, footer = np.split(values, [at])
        unit = 10.0 ** -np.sum([footer != footer.round(digits) for digits in range(_DIGITS)], axis=0)
        deviation, count = np.nanstd(above, axis=0, ddof=1), np.isfinite(above).sum(axis=0)
        telling = [each(above, axis=0) for each in (np.nanmean, np.nansum, np.nanstd)]
        telling += [deviation, deviation**2, count]
        statistics = np.array([*telling, *np.nanquantile(above, [0, 0.5, 1], axis=0)])
        equal = ~np.any(np.abs(footer - statistics[:, None]) > 0.501 * unit, axis=-1)
        # Ordinary rows may repeat an extreme or the middle, so those prove nothing. Nor do further columns.
        by_cell = np.where(np.isnan(footer), 1, unit / np.maximum(deviation, unit))
        chances = np.sort(by_cell)[:, :2].prod(axis=1)
        proof = chances[equal[: len(telling)].any(axis=0)].prod()
        if equal.any(axis=0).all() and len(np.unique(footer, axis=0)) == len(footer) and proof < 10**-_PROOF:
            return rows[:at]
    return rows


def _without_average(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop a row of the footer that is the mean of the rows above, in the target and a feature."""
    for at in range(2, len(rows))[-_FOOTER:]:
        above = rows.iloc[:at]
        step = above.apply(lambda column: column.drop_duplicates().sort_values().diff().min())
        step = step.where((above == rows.iloc[at]).any(), step / 100)  # a mean of counts gets two decimals
        # An ordinary row comes this close to the mean about so often, given how finely it is recorded.
        chance = np.maximum(step, 2 * (rows.iloc[at] - above.mean()).abs()) / above.std()
        best = chance.iloc[0], chance.iloc[1:].min()
        if max(best) < 1 and np.prod(best) < 10**-_PROOF:
            return rows.drop(rows.index[at])
    return rows


def _chain(values: Floats, depth: int) -> list[int]:
    """Return the totals of runs that follow each other from the first row on, if they are beyond chance."""
    gaps = np.diff(np.sort(values, axis=0), axis=0)
    is_step = gaps > _FLOAT_NOISE * np.abs(values).max(axis=0, initial=0)
    step = np.min(gaps, axis=0, where=is_step, initial=np.inf)  # how finely each column is recorded
    chain: list[int] = []
    adding = np.arange(values.shape[1])  # the columns in which every total so far adds up
    start, length, proven = 0, len(values), 0
    odds, best = 0.0, _PROOF
    while start < len(values) and len(chain) - proven < _PATIENCE:
        for stop in (start + 10 * length, len(values)):  # runs tend to be alike, so look near by first
            ends, holds, evidence = _sums(values[start:stop, adding], depth, step[adding])
            if evidence.max(initial=0) > _TOLL:
                break
        if not len(ends):
            break
        length, adding = ends[evidence.argmax()] + 1, adding[holds[evidence.argmax()]]
        start += length
        chain.append(start - 1)
        odds += evidence.max() - _TOLL
        if odds > best or (proven and start == len(values)):
            best, proven = odds, len(chain)
    return chain[:proven]


def _sums(values: Floats, depth: int, step: Floats) -> tuple[np.ndarray, np.ndarray, Floats]:
    """Return the rows that add up all above them, in which columns, and the log10 odds against chance."""
    size, running = np.abs(values), values.cumsum(axis=0)
    miss = np.abs((running - values) / depth - values)
    # In a series like Fibonacci's, the sum also holds one row further down, or up. Such a row is no total.
    recurs = np.zeros(values.shape, bool)
    recurs[:-1] = np.abs((running[:-1] - values[0]) / depth - values[1:]) < _ROUGHLY * size[1:]
    recurs[1:] |= miss[:-1] < _ROUGHLY * size[:-1]
    is_sum = (miss < _ROUNDING * size) & ~recurs
    ends = np.flatnonzero(is_sum.any(axis=1))
    largest, total = np.maximum.accumulate(size)[ends - 1], size[ends]
    # A sum proves nothing if it has but one part, or repeats one.
    parts = (size > 0).cumsum(axis=0)[ends - 1] / depth
    telling = is_sum[ends] & (parts >= 2) & (largest != total)
    # Chance seldom hits a sum closely, and seldom far exceeds every part.
    with np.errstate(all="ignore"):
        chance = np.where(telling, np.maximum(step, 2 * miss[ends]) / total * largest / total, 1)
    # Only the best two columns count, since columns may be multiples of each other.
    two_best = np.sort(np.minimum(chance, 1), axis=1)[:, :2].prod(axis=1)
    tries = np.where(ends == len(values) - 1, 1, ends)  # a run that stops short might have stopped anywhere
    return ends, miss[ends] <= _ROUNDING * total, -np.log10(np.minimum(two_best * tries, 1))


def _labelled(texts: pd.DataFrame, y: pd.Series) -> pd.Series:
    """Totals that say so. "Total" may be a firm and "Average" a grade, so the word alone is not enough."""
    found, labelled = pd.Series(False, y.index), pd.Series(False, y.index)
    for _, text in texts.items():
        labelled |= matches(text, rf"(.*\W)?({_TOTAL})(\W.*)?")
        found |= matches(text, r"(.*\W)?(sub-?totals?|grand total|zwischensumme)(\W.*)?")
        footer = text.tail(_FOOTER)[matches(text.tail(_FOOTER), rf"({_TOTAL}|mean|average):?")]
        found[[row for row, label in footer.items() if (text == label).sum() == 1]] = True
    running = y.mask(labelled | found).fillna(0).cumsum()[labelled | found]
    for added_up in (running, running.diff(), -running.diff(-1)):  # all rows above, its group above, or below
        found |= (y - added_up).abs() < _ROUNDING * y.abs()
    return found
