"""Prose as a view: from a frame and from files, in a saved model, and with a text model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin.data.errors import InputError
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.read import read_views
from nearkin.ingest.read_options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore:.*counted the words")

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TOPICS = np.array(
    [
        ["goal", "match", "striker", "league", "coach", "referee", "stadium", "penalty"],
        ["shares", "profit", "bank", "market", "investor", "merger", "dividend", "tax"],
        ["tumour", "gene", "patient", "dose", "trial", "therapy", "biopsy", "vaccine"],
    ]
)
TRUTH = np.arange(90) % 3
rng = np.random.default_rng(0)
FORMS = (
    "The {} and the {}, {}; a {} for {}.",
    "Our {} of {} is {} {} {}",
    "{}, {}, {}, {} or {} now",
)
TEXTS = [FORMS[rng.integers(3)].format(*rng.choice(TOPICS[topic], 5)) for topic in TRUTH]


def test_texts_alone_are_clustered_and_a_saved_model_holds_words_but_no_text(tmp_path):
    texts = [f"{TEXTS[0]} Zanzibar ann@example.org", f"{TEXTS[1]} ann@example.org", *TEXTS[2:]]
    model = nearkin.MultiViewClustering(3, random_state=0).fit(pd.DataFrame({"abstract": texts}))
    assert adjusted_rand_score(TRUTH, model.labels_) == 1
    model.save(path := tmp_path / "model.nearkin")
    saved = path.read_bytes().lower()
    assert b"striker" in saved
    assert not any(part in saved for part in (b"zanzibar", b'example"', b"and the"))
    new = pd.DataFrame(
        {"abstract": ["PENALTY, says the Referee! Goal!", "a new vaccine dose trial"]}
    )
    assert_array_equal(nearkin.load(path).predict(new), model.labels_[[0, 2]])


def test_short_texts_of_rare_words_find_their_topic():
    rng, truth = np.random.default_rng(0), np.arange(600) % 3
    shares = 1 / np.arange(1, 201)
    ranks = rng.choice(200, (600, 4), p=shares / shares.sum())
    texts = [" ".join(f"{'abc'[t]}x{r}" for r in own) for t, own in zip(truth, ranks, strict=True)]
    model = nearkin.MultiViewClustering(3, random_state=0).fit(texts[:500])
    assert adjusted_rand_score(truth[:500], model.labels_) > 0.97
    assert adjusted_rand_score(truth[500:], model.predict(texts[500:])) > 0.9


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_a_bare_list_of_texts_is_a_view(container):
    (view,) = as_dataset(container(TEXTS)).views
    assert (view.kind, list(view.texts)) == ("words", TEXTS)


def test_a_text_is_joined_by_id_and_an_empty_one_is_absent():
    papers = pd.DataFrame(
        {"abstract": [None, *TEXTS[1:]], "year": TRUTH}, [f"p{n}" for n in range(90)]
    )
    cited = pd.DataFrame({"count": [1, 2]}, ["other", "p2"])
    dataset = as_dataset({"cited": cited, "papers": papers}, batch={"papers": ["a"] * 91})
    assert [view.name for view in dataset.views] == ["cited", "papers", "abstract"]
    assert list(dataset.texts["abstract"][:4]) == [None, TEXTS[2], None, TEXTS[1]]
    assert list(dataset.views[2].present[:4]) == [False, True, False, True]
    assert dataset.views[2].batch is not None


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("others", [{}, {"n": TRUTH}])
def test_texts_with_lines_quotes_and_hashes_come_back_from_a_file(separator, others, tmp_path):
    texts = [f'{TEXTS[0]}\n\n# A "heading"\nmore', "long " * 40_000 + "end\n", *TEXTS[2:]]
    frame = pd.DataFrame({"text": texts, **others})
    frame.to_csv(path := tmp_path / "t.csv", sep=separator, index=False)
    found = read_views([path], ReadOptions()).dataset.texts["text"]
    assert [text.split() for text in found] == [text.split() for text in texts]


def test_a_text_file_has_a_text_on_each_line(tmp_path):
    texts = [f'"{TEXTS[0]}', *TEXTS[1:]]
    (path := tmp_path / "t.txt").write_text("\n".join(texts))
    assert list(read_views([path], ReadOptions()).dataset.texts["text"]) == texts


def test_a_text_model_needs_prose():
    with pytest.raises(InputError, match="no column holds prose"):
        as_dataset(np.ones((4, 2)), text_model=MODEL)


def test_a_text_model_is_remembered_and_knows_words_that_the_fit_never_saw(tmp_path):
    pytest.importorskip("sentence_transformers")
    try:
        dataset = as_dataset(pd.DataFrame({"text": TEXTS[:45]}), text_model=MODEL)
    except InputError as error:
        pytest.skip(str(error))
    model = nearkin.MultiViewClustering(3, random_state=0).fit(dataset)
    model.save(path := tmp_path / "model.nearkin")
    new = pd.DataFrame({"text": ["football players", "stocks and bonds", "cancer treatment"]})
    nearest = nearkin.load(path).transform(new) @ model.embedding_.T
    assert list(TRUTH[nearest.argmax(axis=1)]) == [0, 1, 2]
