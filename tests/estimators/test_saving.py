import json
import pickle
from copy import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from safetensors import safe_open
from scipy import sparse
from scipy.spatial.distance import cdist

import nearkin
from nearkin.data.errors import InputError
from nearkin.persistence import archive

SAVED = Path(__file__).parents[1] / "persistence/format_3/partial.nearkin"


def reloaded(model, folder):
    model.save(folder / "model.nearkin")
    return nearkin.load(folder / "model.nearkin")


def test_a_loaded_model_is_the_fitted_one(method, data, tmp_path):
    model, graph = method.fitted, method.graph(data.adjacency)
    loaded = reloaded(model, tmp_path)
    assert type(loaded) is type(model)
    assert loaded.get_params() == model.get_params()
    for name in (name for name in vars(model) if name.endswith("_") and name != "result_"):
        assert_equal(getattr(loaded, name), getattr(model, name), err_msg=name)
    assert_equal(loaded.unassigned_, model.unassigned_)
    pd.testing.assert_frame_equal(loaded.axis_features_, model.axis_features_)
    for call in ("predict_proba", "transform", "impute"):
        assert_equal(*(getattr(m, call)(data.views, **graph) for m in (loaded, model)))


@pytest.mark.parametrize("order", "CF")
def test_arrays_keep_their_order_in_memory(order, tmp_path):
    array = np.arange(6.0).reshape((2, 3), order=order)
    archive.write_archive(tmp_path / "file", "model", array)
    loaded = archive.read_archive(tmp_path / "file", "model")
    assert_array_equal(loaded, array)
    assert loaded.strides == array.strides


def test_names_categories_batches_and_sparse_views_are_kept(method, data, tmp_path):
    ids = [f"é{row}" for row in range(120)]
    table = pd.DataFrame(data.views[0], ids).add_prefix("gene")
    table["tissue"] = np.array(["lung", "skin", "gut"])[data.truth]
    X = {"table": table, "sparse": sparse.csr_array(data.complete[1].clip(0))}
    arguments = {"batch": ["x", "y"] * 60, **method.graph(data.adjacency)}
    model = method.make().fit(X, **arguments)
    loaded = reloaded(model, tmp_path)
    assert loaded.sample_ids_.tolist() == ids
    assert_array_equal(*(m.predict_proba(X, **arguments) for m in (loaded, model)))
    pd.testing.assert_frame_equal(*(m.impute(X, **arguments)["table"] for m in (loaded, model)))
    fewer = X | {"table": table.drop(columns="gene3")}
    with pytest.warns(UserWarning, match="lacks 1 of the fitted columns: 'gene3'"):
        assert_array_equal(*(m.predict_proba(fewer, **arguments) for m in (loaded, model)))
    with pytest.raises(InputError, match="leaves too few"):
        loaded.predict({"table": table[["gene3"]]}, **arguments)


def test_a_loaded_model_of_edges_alone_takes_links(graph_method, data, tmp_path):
    model, links = graph_method.fit(None, data.adjacency), data.adjacency[:9]
    assert_array_equal(
        *(m.transform(None, links=links) for m in (model, reloaded(model, tmp_path)))
    )


def test_what_belongs_to_one_run_is_not_saved(method, tmp_path):
    model = copy(method.fitted).set_params(random_state=np.random.default_rng(0))
    if "callback" in model.get_params():
        model.set_params(callback=lambda epoch: None)
    loaded = reloaded(model, tmp_path)
    assert loaded.random_state is None
    assert loaded.get_params().get("callback") is None


def flip_a_late_bit(content):
    return content[:-999] + bytes([content[-999] ^ 1]) + content[-998:]


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda content: b"", id="empty"),
        pytest.param(lambda content: content[: len(content) // 2], id="cut off"),
        pytest.param(flip_a_late_bit, id="one bit"),
        pytest.param(lambda content: pickle.dumps([1]), id="a pickle"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    (path := tmp_path / "model.nearkin").write_bytes(damage(SAVED.read_bytes()))
    with pytest.raises(InputError, match=r"model\.nearkin is damaged"):
        nearkin.load(path)


def test_a_newer_file_is_refused(tmp_path, monkeypatch):
    model = nearkin.load(SAVED)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "VERSION", archive.VERSION + 1)
        model.save(tmp_path / "model.nearkin")
    with pytest.raises(InputError, match=r"newer.*Upgrade"):
        nearkin.load(tmp_path / "model.nearkin")


def test_a_file_can_name_only_known_classes(tmp_path):
    tree = {"estimator": "Path", "parameters": {}, "attributes": {}}
    archive.write_archive(tmp_path / "model.nearkin", "model", tree)
    with pytest.raises(InputError, match="does not know"):
        nearkin.load(tmp_path / "model.nearkin")


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        nearkin.load(tmp_path / "absent.nearkin")


def test_a_version_1_file_still_predicts_as_it_did(method):
    folder = Path(__file__).parent / "models"
    stored = json.loads((folder / "predictions.json").read_text())
    views, adjacency = list(map(np.array, stored["views"])), np.array(stored["adjacency"])
    model = nearkin.load(folder / f"{method.name}.nearkin")
    probabilities = model.predict_proba(views, **method.graph(adjacency))
    np.testing.assert_allclose(probabilities, stored[method.name], atol=1e-4)


def stored_rows(path):
    """Every row of every table in the file."""
    with safe_open(path, framework="numpy") as file:
        tensors = [file.get_tensor(name) for name in file.keys()]  # noqa: SIM118
    return [rows for table in tensors if table.ndim == 2 for rows in (table, table.T)]


def test_an_anonymous_model_holds_nothing_of_any_sample(view_method, data, tmp_path):
    ids, batch = [f"patient{row}" for row in range(120)], np.arange(120) % 2
    views = [pd.DataFrame(view, ids).dropna() for view in data.views]
    batch = pd.Series(batch, ids)
    model = view_method.fit(views, None, batch=batch)
    model.save(path := tmp_path / "model", anonymous=True)
    assert b"patient" not in path.read_bytes()
    dataset = model._sample(views, batch=batch)
    projected = [
        p(view)[view.present]
        for p, view in zip(model.result_.model.projections, dataset.views, strict=True)
    ]
    for table in stored_rows(path):
        for own in (*(view.to_numpy() for view in views), *projected, model.result_.positions):
            if own.shape[1] == table.shape[1] and len(table):
                assert cdist(own, np.nan_to_num(table)).min() > 1e-5

    loaded = nearkin.load(path)
    assert not len(loaded.labels_)
    for one, other in ((loaded, model), (loaded.cut(6), model.cut(6))):
        assert_array_equal(one.predict(views, batch=batch), other.labels_)


def test_a_graphs_model_cannot_be_anonymous(graph_method, tmp_path):
    with pytest.raises(ValueError, match="needs the fitted nodes"):
        graph_method.fitted.save(tmp_path / "model", anonymous=True)


def test_an_anonymous_tissue_model_imputes_as_well_as_the_whole_one(tmp_path):
    rng = np.random.default_rng(0)
    xy = np.mgrid[:24, :24].reshape(2, -1).T
    rna, protein = (rng.normal(3 * rng.normal(size=(3, 10))[xy[:, 0] // 8]) for _ in range(2))
    is_absent = rng.random(len(xy)) < 0.3
    views = [rna, np.where(is_absent[:, None], np.nan, protein)]
    model = nearkin.SpatialClustering(3, random_state=0).fit(views, coordinates=xy)
    model.save(tmp_path / "model", anonymous=True)
    few = np.arange(len(xy)) % 24 < 3  # Too few to learn from, so the model's own means are used.

    def error(model):
        filled = model.impute([view[few] for view in views], coordinates=xy[few])[1]
        return np.square(filled - protein[few])[is_absent[few]].mean()

    assert error(nearkin.load(tmp_path / "model")) < 1.25 * error(model)


@pytest.mark.filterwarnings("error")
def test_an_anonymous_model_questions_the_units_only_if_they_changed(tmp_path):
    rng = np.random.default_rng(0)
    types = np.arange(900) % 3
    is_expressed = rng.random((900, 200)) < rng.uniform(0.1, 0.3, (3, 200))[types]
    X = np.c_[is_expressed * rng.normal(2, 0.2, (900, 200)), rng.normal(4000 + 500 * types, 200)]
    model = nearkin.MultiViewClustering(3, random_state=0).fit(X[:600])
    model.save(tmp_path / "model", anonymous=True)
    anonymous = nearkin.load(tmp_path / "model")
    anonymous.predict(X[600:])
    X[:, -1] /= 1000
    with pytest.warns(UserWarning, match="columns '200'. Check their units"):
        anonymous.predict(X[600:])
