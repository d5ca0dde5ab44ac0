"""The two papers' losses and their choice of pairs, for a PyTorch loop of your own.

These are the very functions that ``ACTIVE`` and ``CCGC`` train with. They need the extra ``torch``.
"""

from nearkin.data.errors import import_extra

import_extra("torch", "nearkin.nn")  # First, so that a missing PyTorch comes with its cure.

# ruff: noqa: E402
from nearkin.methods.active.losses import (
    clustering_loss,
    consistency_loss,
    contrast_loss,
    in_own_view,
    reconstruction_errors,
    sharpened,
    soft_assignments,
)
from nearkin.methods.active.transfer import draw_neighbors, transfer_neighbors
from nearkin.methods.ccgc.losses import (
    center_negative_loss,
    cluster_positive_loss,
    confident_nodes,
    node_negative_loss,
    node_positive_loss,
    warmup_loss,
)

__all__ = [
    "center_negative_loss",
    "cluster_positive_loss",
    "clustering_loss",
    "confident_nodes",
    "consistency_loss",
    "contrast_loss",
    "draw_neighbors",
    "in_own_view",
    "node_negative_loss",
    "node_positive_loss",
    "reconstruction_errors",
    "sharpened",
    "soft_assignments",
    "transfer_neighbors",
    "warmup_loss",
]
