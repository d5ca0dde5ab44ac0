"""Public benchmark sets, downloaded on first use and cached."""

import os
from pathlib import Path

import pooch
from sklearn.utils import Bunch

from nearkin.data.errors import InputError, listing
from nearkin.ingest.read import read_graph, read_views
from nearkin.ingest.read_options import ReadOptions

__all__ = ["fetch"]

_GITHUB = "https://raw.githubusercontent.com"
# Each set's repository, commit and file, and the file's SHA-256.
_SOURCES = {
    "bdgp": (
        "scutbioinformatics/CELT/3a66b240d7957e7b6dfbe52ba26d0f41f55255a7/BDGP.mat",
        "dd53d29ad7cfd3adf4caf5203f51387b97981d60cd427798acfe1f2481363e11",
    ),
    "scene15": (
        "XLearning-SCU/2021-CVPR-Completer/ad37110046234341dab63b0ed0c862680a69e27a"
        "/data/Scene-15.mat",
        "ec33b5e1f53eea04ccacc8b7bdfc6091ed490b04214eb41fd83c05a0a173221f",
    ),
    "landuse21": (
        "XLearning-SCU/2021-CVPR-Completer/ad37110046234341dab63b0ed0c862680a69e27a"
        "/data/LandUse-21.mat",
        "6441fc42e84a83729e5a6436f4c1544dcc3fe115558458495b165677a732b67f",
    ),
    "cora": (
        "karenlatong/AGC-master/7425be3b6b9cc2b0adaf65b184f3cbb9beb1af7b/cora.mat",
        "31d47da712e8e3c839ffeff58a465d9995687049d34d7cd59a41eb7463081eb8",
    ),
    "citeseer": (
        "karenlatong/AGC-master/7425be3b6b9cc2b0adaf65b184f3cbb9beb1af7b/citeseer.mat",
        "e6a5ee9e230fdfe13e2c02f77c00c7cb4cb90c6a22da771342481dce120ec6e2",
    ),
}
_GRAPHS = ("cora", "citeseer")


def fetch(
    name: str, *, cache: str | os.PathLike[str] | None = None, mirror: str = _GITHUB
) -> Bunch:
    """Download a public benchmark set, unless it is cached.

    A file is used only if its SHA-256 is the pinned one. The sets belong to their makers.

    Parameters
    ----------
    name : {"bdgp", "scene15", "landuse21", "cora", "citeseer"}
        The first three have two views, and the last two are graphs.
    cache : path, optional
        The folder to keep it in. The default is ``NEARKIN_CACHE``, or else the user's cache.
    mirror : str, optional
        A server that has the same paths as GitHub's raw files.

    Returns
    -------
    Bunch
        ``views`` (a list of samples-by-features matrices), ``adjacency`` (None unless it is a
        graph), ``labels`` (the true classes, from 0) and ``path`` (the file, which the command
        reads).

    Raises
    ------
    OSError
        If the download fails. The message says where to put the file by hand.

    Examples
    --------
    The first call needs the network:

    >>> from nearkin.datasets import fetch
    >>> fetch("cora").adjacency.shape  # doctest: +SKIP
    (2708, 2708)
    """
    if name not in _SOURCES:
        raise InputError(f"Unknown data set {name!r}. Choose from {listing(_SOURCES)}.")
    address, sha256 = _SOURCES[name]
    url = f"{mirror.rstrip('/')}/{address}"
    folder = Path(
        cache or os.environ.get("NEARKIN_CACHE") or pooch.os_cache("nearkin")
    ).expanduser()
    try:
        path = Path(pooch.retrieve(url, sha256, f"{name}.mat", folder))
    except (OSError, ValueError) as error:  # Pooch reports a wrong hash as a ValueError.
        raise OSError(
            f"Could not fetch {url}: {error}. Try again, or put the file at {folder / name}.mat."
        ) from error
    options = ReadOptions()
    study = read_graph(path, [], options) if name in _GRAPHS else read_views([path], options)
    assert study.labels is not None
    return Bunch(
        views=[view.values for view in study.dataset.views],
        adjacency=study.dataset.adjacency,
        labels=study.labels.astype(int).factorize(sort=True)[0],
        path=path,
    )
