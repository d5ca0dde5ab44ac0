"""Made the version-1 files here. They stand for users' models, so never make them again."""

import json
from pathlib import Path

import numpy as np

import nearkin

folder, rng = Path(__file__).parent, np.random.default_rng(0)
truth = np.repeat([0, 1], [12, 8])
views = [(rng.normal(size=(20, width)) + 3 * truth[:, None]).round(2) for width in (3, 2)]
views[1][::5] = np.nan
adjacency = (truth == truth[:, None]) & (rng.random((20, 20)) < 0.4)
stored = {"views": [view.tolist() for view in views], "adjacency": adjacency.astype(int).tolist()}
for name in ("MultiViewClustering", "ACTIVE", "GraphClustering", "CCGC"):
    graph = {"adjacency": adjacency} if name in ("GraphClustering", "CCGC") else {}
    model = getattr(nearkin, name)(2, random_state=0).fit(views, **graph)
    model.save(folder / f"{name}.nearkin")
    stored[name] = model.predict_proba(views, **graph).round(6).tolist()
(folder / "predictions.json").write_text(json.dumps(stored) + "\n")
