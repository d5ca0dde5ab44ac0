"""The flow of samples from an earlier run's clusters to the present ones."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from nearkin.data.errors import InputError
from nearkin.estimators.following import FATES
from nearkin.report.style import (
    FAINT,
    FRAME_HEIGHT,
    MUTED,
    TITLE_LETTERS,
    Key,
    Plot,
    figure,
    key_of,
    literal,
    model_key,
    public,
)

_CLUSTER_HEIGHT = 36


@public
def plot_changes(model: Any) -> Plot:
    """Draw the flow of samples from the clusters of an earlier model to those of this one.

    Parameters
    ----------
    model : fitted estimator
        What ``follow`` returned.

    Returns
    -------
    plotly.graph_objects.Figure
        A Sankey diagram of ``changes_``, with the earlier clusters on the left.

    Examples
    --------
    >>> import nearkin
    >>> views, _ = nearkin.evaluation.make_planted_views(90, 3, random_state=0)
    >>> earlier = nearkin.MultiViewClustering(3, random_state=0).fit(views)
    >>> later = earlier.merge([1, 2]).follow(earlier, views)
    >>> sorted(nearkin.report.plot_changes(later).data[0].link.label)
    ['continued', 'merged', 'merged']
    """
    if model.changes_ is None:
        raise InputError("This model follows no earlier one. Pass what its follow returns.")
    return changes_figure(model.changes_, earlier_key(model), model_key(model))


def earlier_key(model: Any, rare_labels: Sequence[str] = ()) -> Key:
    previous = model.result_.previous
    return key_of(previous["names"], previous["colors"], rare_labels)


def changes_figure(changes: pd.DataFrame, earlier: Key, key: Key) -> Plot:
    # Between the two sides are the nodes for cluster -1.
    titles = [*earlier.titles, "new", *key.titles, "gone or unassigned"]
    labels = [literal(title, TITLE_LETTERS) for title in titles]
    n_left = len(earlier) + 1
    fates = changes[changes["change"].isin(FATES)].sort_values("samples", ascending=False)
    for row in fates.drop_duplicates("cluster").itertuples():
        if row.cluster >= 0:
            labels[n_left + row.cluster] += f"<br>{row.change}, {row.size:,}"
    flows = {
        "type": "sankey",
        "valueformat": ",d",
        "node": {
            "label": labels,
            "color": [*earlier.colors, MUTED, *key.colors, MUTED],
        },
        "link": {
            "source": list(changes["previous_cluster"] % n_left),
            "target": list(changes["cluster"] % (len(key) + 1) + n_left),
            "value": list(changes["samples"]),
            "label": list(changes["change"]),
            "color": FAINT,
        },
    }
    height = FRAME_HEIGHT + _CLUSTER_HEIGHT * len(titles)
    return figure([flows], "From the earlier clusters to these", height)
