"""ACTIVE's losses on a batch of M samples, with V views, K neighbours and codes of width C.

The equations' numbers are those of Wang et al. (2022).
"""

from torch import Tensor
from torch.nn.functional import kl_div, mse_loss, normalize


def reconstruction_errors(decoded: Tensor, filled: Tensor, spreads: Tensor | float = 0) -> Tensor:
    """ACTIVE's reconstruction error for each sample of one view (equation 2).

    For a present sample it is ``|decoded - x|²``. For an absent one it is the mean of
    ``|decoded - x_k|²`` over its transferred neighbours k. That is the squared distance to their
    mean plus their own spread around it, so the neighbours themselves are not needed.

    Parameters
    ----------
    decoded : Tensor of shape (M, d)
        The decoder's output.
    filled : Tensor of shape (M, d)
        The view, with each absent row as the mean of its neighbours: see `transfer_neighbors`.
    spreads : Tensor of shape (M,), optional
        The mean squared distance of those neighbours from their mean, and 0 for a present sample.
        It changes the value and no gradient.

    Returns
    -------
    Tensor of shape (M,)
        The mean over the samples and the views is equation 3.

    Examples
    --------
    >>> import torch
    >>> reconstruction_errors(torch.zeros(2, 2), torch.tensor([[3.0, 4.0], [0.0, 1.0]]))
    tensor([25.,  1.])
    """
    return mse_loss(decoded, filled, reduction="none").sum(dim=1) + spreads


def contrast_loss(codes: Tensor, neighbor_codes: Tensor) -> Tensor:
    """ACTIVE's within-view graph contrast, which draws neighbours together (equations 4 to 6).

    With s for the cosine, and i·k for the k-th neighbour of sample i, it is the mean over i and k
    of ``-log(exp s(z_i, z_i·k) / sum_m [exp s(z_i, z_m) + exp s(z_i, z_m·k)])``, where m runs over
    the batch. Codes that know nothing of the graph score about ``log(2 M)``, and the best ones
    about 1 less.

    Parameters
    ----------
    codes : Tensor of shape (M, C) or (V, M, C)
        The batch's codes, in one view or in each.
    neighbor_codes : Tensor of shape (M, K, C) or (V, M, K, C)
        The codes of each sample's neighbours, in the same view.

    Returns
    -------
    Tensor of shape ()

    Examples
    --------
    >>> import torch
    >>> codes = torch.tensor([[1.0, 0.0], [1.0, 0.1], [0.0, 1.0], [0.1, 1.0]])
    >>> near = torch.tensor([[1], [0], [3], [2]])
    >>> far = torch.tensor([[2], [3], [0], [1]])
    >>> bool(contrast_loss(codes, codes[near]) < contrast_loss(codes, codes[far]))
    True
    """
    codes = normalize(codes, dim=-1).unsqueeze(-3)
    neighbor_codes = normalize(neighbor_codes, dim=-1).transpose(-2, -3)
    to_neighbors = (codes * neighbor_codes).sum(dim=-1)
    # Summing each part first keeps the sums over M by M cells to two.
    among_batch = (codes @ codes.mT).exp().sum(dim=-1)
    among_neighbors = (codes @ neighbor_codes.mT).exp().sum(dim=-1)
    return ((among_batch + among_neighbors).log() - to_neighbors).mean()


def consistency_loss(neighbor_codes: Tensor) -> Tensor:
    """ACTIVE's cross-view graph consistency, which makes the views agree (equations 7 and 8).

    With i·k for the k-th neighbour of sample i in view v, it is the mean over v, i and k of
    ``sum_j |z_i·k in view v - z_i·k in view j|²``.

    Parameters
    ----------
    neighbor_codes : Tensor of shape (V, M, K, V, C)
        Entry ``[v, i, k, j]`` is view j's code of the k-th neighbour that sample i has in view v.
        That is ``codes[neighbors]``, for codes of shape (N, V, C) and what `draw_neighbors` gives.

    Returns
    -------
    Tensor of shape ()

    Examples
    --------
    >>> import torch
    >>> codes = torch.tensor([[[0.0], [1.0]], [[5.0], [8.0]]])  # Two samples in two views.
    >>> neighbors = torch.tensor([[[1], [0]], [[1], [0]]])
    >>> consistency_loss(codes[neighbors])
    tensor(5.)
    """
    own = in_own_view(neighbor_codes).unsqueeze(-2)
    return (own - neighbor_codes).square().sum(dim=(-2, -1)).mean()


def in_own_view(neighbor_codes: Tensor) -> Tensor:
    """Each neighbour's code in the view that found it, as `contrast_loss` takes them.

    Parameters
    ----------
    neighbor_codes : Tensor of shape (V, M, K, V, C)
        As `consistency_loss` takes them.

    Returns
    -------
    Tensor of shape (V, M, K, C)

    Examples
    --------
    >>> import torch
    >>> in_own_view(torch.zeros(2, 128, 6, 2, 10)).shape
    torch.Size([2, 128, 6, 10])
    """
    return neighbor_codes.diagonal(dim1=0, dim2=-2).movedim(-1, 0)


def soft_assignments(codes: Tensor, centers: Tensor) -> Tensor:
    """Each sample's share in each cluster, by Student's t with one degree of freedom.

    ``q_ij`` is ``1 / (1 + |z_i - center_j|²)``, scaled so that each row sums to 1.

    Parameters
    ----------
    codes : Tensor of shape (M, C)
        In ACTIVE, the sum of the views' codes.
    centers : Tensor of shape (n_clusters, C)

    Returns
    -------
    Tensor of shape (M, n_clusters)

    Examples
    --------
    >>> import torch
    >>> soft_assignments(torch.tensor([[0.0]]), torch.tensor([[0.0], [1.0]]))
    tensor([[0.6667, 0.3333]])
    """
    closeness = 1 / (1 + (codes[:, None] - centers).square().sum(dim=-1))
    return closeness / closeness.sum(dim=1, keepdim=True)


def sharpened(assignments: Tensor) -> Tensor:
    """The targets of the fine-tuning: more confident assignments, which favour no large cluster.

    ``p_ij`` is ``q_ij² / sum_i q_ij``, scaled so that each row sums to 1.

    Parameters
    ----------
    assignments : Tensor of shape (N, n_clusters)
        The `soft_assignments` of all samples, without a gradient.

    Returns
    -------
    Tensor of shape (N, n_clusters)

    Examples
    --------
    >>> import torch
    >>> sharpened(torch.tensor([[0.75, 0.25], [0.25, 0.75]]))
    tensor([[0.9000, 0.1000],
            [0.1000, 0.9000]])
    """
    squares = assignments.square() / assignments.sum(dim=0)
    return squares / squares.sum(dim=1, keepdim=True)


def clustering_loss(assignments: Tensor, targets: Tensor) -> Tensor:
    """ACTIVE's loss of fine-tuning: the mean over the samples i of ``sum_j p_ij log(p_ij / q_ij)``.

    Parameters
    ----------
    assignments : Tensor of shape (M, n_clusters)
        q, the batch's `soft_assignments`.
    targets : Tensor of shape (M, n_clusters)
        p, the batch's rows of the `sharpened` assignments.

    Returns
    -------
    Tensor of shape ()

    Examples
    --------
    >>> import torch
    >>> clustering_loss(torch.tensor([[0.5, 0.5]]), torch.tensor([[1.0, 0.0]]))
    tensor(0.6931)
    """
    return kl_div(assignments.log(), targets, reduction="batchmean")
