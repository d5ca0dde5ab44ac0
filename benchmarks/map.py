"""The report's t-SNE beside scikit-learn's and UMAP: the time, and how true each map is.

python -m benchmarks.map
"""

import warnings
from time import process_time

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize, scale

from benchmarks.harness.cases import ROOT
from benchmarks.harness.corpus import read_labelled
from benchmarks.harness.pages import describe_machine, write_page
from nearkin.report.tsne import flatten


def cases() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    cells = read_labelled("cells", "mouse_bladder")
    logs = np.log1p(1e4 * normalize(cells.features, "l1").toarray().astype(float))
    components = PCA(30, random_state=0).fit_transform(scale(logs))
    half = components[::2], cells.truth[::2]
    return {"digits": load_digits(return_X_y=True), "half of mouse_bladder": half}


def umap(points: np.ndarray) -> np.ndarray:
    from umap import UMAP

    with warnings.catch_warnings(action="ignore"):
        return UMAP(random_state=0).fit_transform(points)


MAPS = {
    "nearkin": lambda points: flatten(points, 0),
    "scikit-learn's t-SNE": TSNE(random_state=0).fit_transform,
    "UMAP": umap,
}


def measure(make, points: np.ndarray, classes: np.ndarray) -> dict[str, float]:
    start = process_time()
    flat = make(points)
    seconds = process_time() - start
    near = NearestNeighbors(n_neighbors=10).fit(flat).kneighbors(return_distance=False)
    return {
        "CPU seconds": round(seconds, 1),
        "trustworthiness": round(trustworthiness(points, flat, n_neighbors=10), 3),
        "neighbours of one class": round(np.mean(classes[near] == classes[:, None]), 3),
    }


def main() -> None:
    rows = [
        {"data": f"{name} ({len(case[0]):,})", "map": title, **measure(make, *case)}
        for name, case in cases().items()
        for title, make in MAPS.items()
    ]
    blocks = [
        "# The report's map",
        pd.DataFrame(rows),
        "Trustworthiness is scikit-learn's, for 10 neighbours: 1 if none on the map is a stranger "
        "in the data. The last column is the share of those 10 that have the sample's own class. "
        "UMAP's first time includes its import and compiling, which every run of a command would "
        "pay.",
        f"Command: `python -m benchmarks.map`. Machine: {describe_machine()}.",
    ]
    print(write_page(ROOT / "benchmarks/results/map.md", blocks))


if __name__ == "__main__":
    main()
