"""Survival by cluster: outcomes as clinics write them, Kaplan-Meier curves, the log-rank test."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import pinvh
from scipy.special import chdtrc

from nearkin.analysis.partitions import checked_labels
from nearkin.data.dataset import Array, as_text
from nearkin.data.errors import InputError, listing
from nearkin.data.matrices import TINY
from nearkin.ingest.containers import by_id

_NO_VARIANCE = 1e-8  # Above the rounding of a sum over millions of events.
_HAPPENED = "true|t|yes|y|event|dead|deceased|died|death|relapsed?|recurred|progressed"
_CENSORED = "false|f|no|n|no.?event|censored|alive|living|disease.?free|progression.?free"
# Words may stand together, as in "Recurred/Progressed". cBioPortal writes "1:DECEASED".
_EVENT = r"(?i)(({words})( ?/ ?({words}))*|{code}(\.0*|\s*:.*)?)"
# TCGA's tables give the reason for a gap in brackets, and the GDC's write '--.
_UNKNOWN = r"(?i)|na|n/a|nan|none|null|unknown|not (available|reported)|\[.*\]|'?--?|\."


@dataclass(frozen=True)
class Outcome:
    """A time and an event (1, or 0 if censored) for each sample, with NaN where unknown."""

    time: Array
    event: Array
    time_name: str
    event_name: str

    @property
    def known(self) -> Array:
        return ~np.isnan(self.time + self.event)


@dataclass(frozen=True)
class Survival:
    """The result of :func:`compare_survival`.

    Attributes
    ----------
    curves : pandas.DataFrame
        A row for each ``cluster`` and each ``time`` at which one of its samples left the study: how
        many were ``at_risk`` just before, the ``events``, the ``censored``, and the Kaplan-Meier
        ``survival`` with its 95% interval from ``lower`` to ``upper`` (Greenwood's, on the log-log
        scale).
    clusters : pandas.DataFrame
        A row for each ``cluster``: its ``samples`` with a known outcome, their ``events``, and the
        ``median`` survival time, which is NaN if the curve stays above a half.
    statistic : float or None
        The log-rank test's chi-squared. None if there is no event, or only one cluster, to compare.
    degrees_of_freedom : int
        One less than the number of clusters that had a sample at risk at an event.
    p_value : float or None
        The test's p-value, against the hypothesis that all clusters have one curve.
    n_left_out : int
        The samples that are unassigned, or whose time or event is unknown.
    time_name : str
        The name of the column of times.

    Examples
    --------
    >>> from nearkin.analysis import compare_survival
    >>> compare_survival([0, 0, 1, 1], time=[1, 2, 8, 9], event=[1, 1, 1, 0]).clusters
       cluster  samples  events  median
    0        0        2       2     1.0
    1        1        2       1     8.0
    """

    curves: pd.DataFrame
    clusters: pd.DataFrame
    statistic: float | None
    degrees_of_freedom: int
    p_value: float | None
    n_left_out: int
    time_name: str


def compare_survival(
    labels: ArrayLike, time: ArrayLike, event: ArrayLike, *, ids: ArrayLike | None = None
) -> Survival:
    """Compare the clusters' survival by Kaplan-Meier curves and the log-rank test.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Clusters numbered from 0, such as a model's ``labels_``. Samples at -1 are left out.
    time : array-like of shape (n_samples,)
        The time to the event or to the last follow-up, in any unit. A negative time is refused. A
        sample whose time or event is missing is left out.
    event : array-like of shape (n_samples,)
        1 where the event happened and 0 where the sample was censored. Words are read too: dead and
        alive, deceased and living, yes and no, true and false, and codes such as "1:DECEASED".
    ids : array-like of shape (n_samples,), optional
        The ids of the labels, such as a model's ``sample_ids_``; by default the index of a
        Series. Series of times and events are joined on these. Without ids they go by position.

    Returns
    -------
    Survival
        The curves, each cluster's median, and the test.

    Examples
    --------
    >>> from nearkin.analysis import compare_survival
    >>> time = [2, 3, 5, 6, 9, 11, 14, 20]
    >>> status = ["1:DECEASED"] * 5 + ["0:LIVING"] * 3
    >>> survival = compare_survival([0, 0, 0, 0, 1, 1, 1, 1], time, status)
    >>> round(survival.p_value, 3)
    0.007
    """
    if ids is None and isinstance(labels, pd.Series):
        ids = labels.index
    clusters = checked_labels(labels, None if ids is None else np.size(ids))
    columns = []
    for name, values in {"time": time, "event": event}.items():
        column = pd.Series(values if ids is None else by_id(values, pd.Index(ids), name))
        if len(column) != len(clusters):
            raise InputError(
                f"There are {len(clusters):,} labels, but {name} has {len(column):,} values. "
                "To join them by id, pass ids=model.sample_ids_."
            )
        columns.append(column.rename(column.name or name))
    return survival_of(clusters, _as_outcome(*columns))


def survival_of(labels: Array, outcome: Outcome) -> Survival:
    known = outcome.known & (labels >= 0)
    if not known.any():
        raise InputError("No sample that is in a cluster has both a time and an event.")
    curves = []
    clusters = []
    for cluster in np.unique(labels[known]).tolist():
        rows = known & (labels == cluster)
        curve = _curve(cluster, outcome.time[rows], outcome.event[rows] == 1)
        median = curve["time"][curve["survival"] <= 0.5 + TINY].min()
        clusters.append((cluster, rows.sum(), curve["events"].sum(), median))
        curves.append(curve)
    table = pd.concat(curves, ignore_index=True)
    statistic, freedom = _log_rank(table)
    return Survival(
        curves=table,
        clusters=pd.DataFrame(clusters, columns=["cluster", "samples", "events", "median"]),
        statistic=statistic,
        degrees_of_freedom=freedom,
        p_value=None if statistic is None else float(chdtrc(freedom, statistic)),
        n_left_out=int(np.count_nonzero(~known)),
        time_name=outcome.time_name,
    )


def _curve(cluster: int, time: Array, event: Array) -> pd.DataFrame:
    from scipy.stats import CensoredData, ecdf  # Slow to import.

    estimate = ecdf(CensoredData.right_censored(time, ~event)).sf
    with warnings.catch_warnings(action="ignore"):  # At 1 and at 0 there is no interval.
        interval = estimate.confidence_interval(method="log-log")
    times, step, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events = np.bincount(step[event], minlength=len(times))
    return pd.DataFrame(
        {
            "cluster": cluster,
            "time": times,
            "at_risk": leaving[::-1].cumsum()[::-1],
            "events": events,
            "censored": leaving - events,
            "survival": estimate.evaluate(times),
            "lower": interval.low.probabilities,
            "upper": interval.high.probabilities,
        }
    )


def _log_rank(curves: pd.DataFrame) -> tuple[float | None, int]:
    """The statistic and its degrees of freedom. SciPy's `logrank` compares only two groups."""
    table = curves.pivot(index="time", columns="cluster", values=["at_risk", "events"])
    events = table["events"].fillna(0).to_numpy()  # Times by clusters, as is `at_risk`.
    at_risk = table["at_risk"].bfill().fillna(0).to_numpy()
    n = at_risk.sum(axis=1)
    d = events.sum(axis=1)
    weights = d * (n - d) / np.maximum(n - 1, 1)
    shares = at_risk / n[:, None]
    excess = events.sum(axis=0) - d @ shares
    covariance = np.diag(weights @ shares) - (shares.T * weights) @ shares
    # One cluster follows from the rest, and one that left before the first event has no variance.
    inverse, freedom = pinvh(covariance, atol=_NO_VARIANCE, return_rank=True)
    return float(excess @ inverse @ excess) if freedom else None, freedom


def read_outcome(
    sheet: pd.DataFrame | None, time_column: str | None, event_column: str | None
) -> Outcome:
    """The outcome in two columns of a sample sheet."""
    if sheet is None:
        raise InputError(
            "The time and the event are columns of the sample sheet. "
            "Pass it with --metadata (in Python, metadata=)."
        )
    if time_column is None or event_column is None or time_column == event_column:
        raise InputError("Survival needs two columns: one of times, and one of events.")
    if absent := [name for name in (time_column, event_column) if name not in sheet]:
        raise InputError(
            f"The sample sheet has no column {listing(absent)}. It has {listing(sheet, 20)}."
        )
    return _as_outcome(sheet[time_column], sheet[event_column])


def _as_outcome(time: pd.Series, event: pd.Series) -> Outcome:
    outcome = Outcome(_times(time), _events(event), str(time.name), str(event.name))
    if not outcome.known.any():
        raise InputError(
            f"No sample has both a time in {time.name!r} and an event in {event.name!r}."
        )
    return outcome


def _words(column: pd.Series) -> pd.Series:
    words = pd.Series(as_text(column), dtype="string[python]").str.strip()
    return words.mask(words.str.fullmatch(_UNKNOWN))


def _times(column: pd.Series) -> Array:
    words = _words(column)
    times = pd.to_numeric(words, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (wrong := words.notna().to_numpy() & ~np.isfinite(times)).any():
        raise InputError(
            f"The time column {column.name!r} holds {listing(words[wrong].unique(), 3)}. "
            "Give the length of each follow-up as a plain number, all in one unit."
        )
    if (negative := times < 0).any():
        raise InputError(
            f"The time column {column.name!r} is negative for {listing(column.index[negative], 3)} "
            f"({times[negative][0]:g}). Correct each such time, or leave it empty to leave that "
            "sample out of the survival analysis."
        )
    return times


def _events(column: pd.Series) -> Array:
    words = _words(column)
    happened = words.str.fullmatch(_EVENT.format(words=_HAPPENED, code=1))
    censored = words.str.fullmatch(_EVENT.format(words=_CENSORED, code=0))
    if (unread := ~(happened | censored)).any():
        raise InputError(
            f"The event column {column.name!r} holds {listing(words[unread].unique(), 3)}, which "
            "could mean either outcome. Write 1 where the event happened and 0 where the sample "
            "was censored. Words such as dead and alive, yes and no, or '1:DECEASED' are read too."
        )
    return happened.to_numpy(dtype=float, na_value=np.nan)
