"""A text model is found again, told from others, given its prefix, and never runs its own code."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nearkin
from nearkin import cli
from nearkin.data.errors import InputError
from nearkin.ingest.convert import as_dataset

library = pytest.importorskip("sentence_transformers")
pytestmark = pytest.mark.filterwarnings("ignore:.*counted the words")

WORDS = [
    "goal",
    "match",
    "coach",
    "league",
    "bank",
    "profit",
    "market",
    "tax",
    "gene",
    "dose",
    "trial",
    "therapy",
    "query",
]
rng = np.random.default_rng(0)
TEXTS = [" ".join(rng.choice(WORDS[n % 3 * 4 :][:4], 8)) for n in range(45)]


def make_text_model(folder, seed=0):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(tokens), num_hidden_layers=1, **sizes)).save_pretrained(
        folder
    )
    BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    library.SentenceTransformer(str(folder)).save(str(folder), create_model_card=False)
    return folder


def main(arguments):
    try:
        cli.main(arguments)
    except SystemExit as end:
        assert not end.code


def fitted(name):
    return nearkin.MultiViewClustering(3, text_model=str(name), random_state=0).fit(TEXTS)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder with a text model, and a model that names it by a relative path."""
    make_text_model(tmp_path / "private/tiny")
    monkeypatch.chdir(tmp_path / "private")
    fitted("tiny").save("model.nearkin")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "private"


def test_a_relative_folder_is_found_from_elsewhere_and_after_a_move(project):
    assert b"private" not in (project / "model.nearkin").read_bytes()
    model = nearkin.load(project.rename(project.with_name("moved")) / "model.nearkin")
    assert_array_equal(model.predict(TEXTS), model.labels_)


def test_the_command_finds_it_from_elsewhere(project, monkeypatch):
    pd.DataFrame({"text": TEXTS}).to_csv(project / "t.csv", index=False)
    monkeypatch.chdir(project)
    main(["views", "t.csv", "-k", "3", "--text-model", "tiny", "--device", "cpu", "-o", "out"])
    assert not json.loads((project / "out/run.json").read_text())["warnings"]
    assert b"private" not in (project / "out/model.nearkin").read_bytes()
    monkeypatch.chdir(project.parent)
    main(["predict", "private/out/model.nearkin", "private/t.csv", "-o", "new"])
    main(["edit", "private/out", "--merge", "0,1", "--no-report", "-o", "edited"])
    assert_array_equal(
        *(pd.read_csv(f"{run}/clusters.csv").cluster for run in ("new", "private/out"))
    )


def test_an_anonymous_model_holds_no_absolute_path(project):
    fitted(project / "tiny").save(path := project / "anonymous.nearkin", anonymous=True)
    assert b"private" not in path.read_bytes()
    assert len(set(nearkin.load(path).predict(TEXTS))) == 3


def test_a_lost_folder_is_named_anew(project):
    (project / "tiny").rename(project / "renamed")
    model = nearkin.load(project / "model.nearkin")
    with pytest.raises(InputError, match=r"not found.*set_params"):
        model.predict(TEXTS)
    model.set_params(text_model=str(project / "renamed"))
    assert_array_equal(model.predict(TEXTS), model.labels_)


def test_another_model_of_that_name_is_refused_unless_none_was_recorded(project):
    model = nearkin.load(project / "model.nearkin")
    shutil.rmtree(project / "tiny")
    make_text_model(project / "tiny", seed=1)
    with pytest.raises(InputError, match="not the one"):
        model.predict(TEXTS)
    assert as_dataset(TEXTS, reading=replace(model.result_.reading, text_model_id=())).views[1]


@pytest.mark.parametrize(("name", "prefix"), [("e5-small", "query: "), ("base5", "")])
def test_e5_gets_its_prefix_if_it_was_fitted_with_it(name, prefix, tmp_path):
    folder = str(make_text_model(tmp_path / name))
    encode = library.SentenceTransformer(folder).encode
    dataset = as_dataset(TEXTS, text_model=folder)
    without = as_dataset(TEXTS, reading=replace(dataset.reading, text_model_prefix=""))
    for own, start in [(dataset, prefix), (without, "")]:
        expected = encode([start + text for text in TEXTS], normalize_embeddings=True)
        assert_allclose(own.views[1].values, expected, atol=1e-5)


def test_footers_are_kept_from_the_text_model(project):
    signed = [f"{text}. Query the bank and the coach." for text in TEXTS]
    plain = [f"{text}. " for text in TEXTS]
    found = [as_dataset(own, text_model=str(project / "tiny")).views[1] for own in (signed, plain)]
    assert_allclose(found[0].values, found[1].values, atol=1e-5)


def test_it_is_loaded_on_the_estimators_device(project):
    with pytest.raises(InputError, match=r"text model.*on the device 'cuda:99'"):
        nearkin.ACTIVE(3, text_model=str(project / "tiny"), device="cuda:99").fit(TEXTS)


def test_a_model_that_was_fitted_without_one_refuses_it():
    model = nearkin.MultiViewClustering(3, random_state=0).fit(TEXTS)
    with pytest.raises(InputError, match="without a text model"):
        model.set_params(text_model="tiny").predict(TEXTS)


def test_texts_that_were_read_with_one_refuse_another(project):
    dataset = as_dataset(TEXTS, text_model=str(project / "tiny"))
    with pytest.raises(InputError, match="Name one text model"):
        nearkin.MultiViewClustering(3, text_model="other").fit(dataset)


OWN_CLASSES = {"AutoConfig": "own.Own", "AutoModel": "own.Own"}
TRUSTING = {"trust_remote_code": True}


@pytest.mark.parametrize(
    "changes",
    [
        {"modules.json": [{"idx": 0, "name": "0", "path": "", "type": "own.Own"}]},
        {
            "config.json": {"model_type": "own", "auto_map": OWN_CLASSES},
            "sentence_bert_config.json": {"config_args": TRUSTING, "model_args": TRUSTING},
        },
    ],
)
def test_a_folders_own_code_is_never_run(changes, project):
    marker = project / "ran"
    (project / "tiny/own.py").write_text(f"open({str(marker)!r}, 'w').close()\nclass Own: ...\n")
    for name, content in changes.items():
        (project / "tiny" / name).write_text(json.dumps(content))
    with pytest.raises(InputError, match="no code of its own"):
        nearkin.load(project / "model.nearkin").predict(TEXTS)
    assert not marker.exists()
