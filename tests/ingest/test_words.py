"""Words in any script, passages that many texts repeat, and texts that are hardly understood."""

import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin.ingest.columns.text import is_prose
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.words import split_words

pytestmark = pytest.mark.filterwarnings("ignore:.*counted the words")

TRUTH = np.arange(150) % 3
TOPICS = [
    "goal match striker league coach referee stadium penalty derby keeper",
    "shares profit bank market investor merger dividend tax bond loan",
    "tumour gene patient dose trial therapy biopsy vaccine clinic nurse",
]
FOOTERS = [
    "Sent from a small telephone. Follow our newsletter for seasonal offers, events and stories.",
    "Think before printing.\nOur company accepts no liability for viruses or opinions of staff.",
    "notice {n} this message is confidential and meant solely for its named recipient delete it",
]
SCRIPTS = {
    "thai": ["ฟุตบอล ประตู สนาม นักเตะ แชมป์", "ธนาคาร กำไร ลงทุน บัญชี หุ้น", "ข้าว เผ็ด แกง อาหาร อร่อย"],
    "lao": ["ບານເຕະ ປະຕູ ສະໜາມ ກິລາ ຊະນະ", "ທະນາຄານ ກຳໄລ ລົງທຶນ ບັນຊີ ເງິນ", "ເຂົ້າ ເຜັດ ແກງ ອາຫານ ແຊບ"],
    "khmer": ["បាល់ទាត់ កីឡា ក្រុម ប្រកួត ឈ្នះ", "ធនាគារ ប្រាក់ វិនិយោគ គណនី កម្ចី", "បាយ ម្ហូប សម្ល ឆ្ងាញ់ ត្រី"],
    "burmese": ["ဘောလုံး အသင်း ကစား ပြိုင်ပွဲ ဂိုး", "ဘဏ် ငွေ အမြတ် ချေးငွေ စာရင်း", "ထမင်း ဟင်း ငါး အသား ချက်"],
}  # fmt: skip


def written(topics=TOPICS, space=" "):
    rng = np.random.default_rng(0)
    return [space.join(rng.choice(topics[topic].split(), 12)) for topic in TRUTH]


def with_footers(texts):
    chosen = np.random.default_rng(1).integers(3, size=len(texts))
    return [
        f"{text} {'. ' * (n % 2)}{FOOTERS[chosen[n]].format(n=n)}" for n, text in enumerate(texts)
    ]


def fitted(texts, n_clusters=3):
    return nearkin.MultiViewClustering(n_clusters, random_state=0).fit(texts)


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_without_spaces_is_prose_and_its_topics_are_found(script):
    texts = written(SCRIPTS[script], "")
    assert adjusted_rand_score(TRUTH, fitted(texts).labels_) == 1
    (view,) = as_dataset(texts).views
    assert not any(unicodedata.category(run[0]) == "Mn" for run in view.columns)


def test_thai_names_are_no_prose():
    assert not is_prose("ผู้ซื้อ", ["สมชาย ใจดี", "สุดารัตน์ วงศ์สวัสดิ์", "ประเสริฐ แก้วมณี"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Cafe\u0301 cre\u0300me", ["café", "crème"]),
        ("كَتَبَ الوَلَدُ الدَّرْسَ", ["كتب", "الولد", "الدرس"]),
        ("שָׁלוֹם עוֹלָם", ["שלום", "עולם"]),
        ("किताब अच्छी है। पढ़ो", ["किताब", "अच्छी", "है", "पढ़ो"]),
        ("བོད་སྐད", ["བོད", "སྐད"]),
        ("Bun\u00addes\u00adtag in 東京", ["bundestag", "in", "東", "京"]),
    ],
)
def test_marks_stay_in_their_words_unless_they_are_optional(text, words):
    assert split_words(text) == words


def test_a_column_without_a_form_is_cut_as_it_was_fitted():
    reading = as_dataset(written()).reading
    ((name, table),) = reading.tables.items()
    ((own, column),) = table.columns.items()
    column = replace(column, form="", levels=("ธนาคารบ", "ญช"), least_support=0)
    reading = replace(reading, tables={name: replace(table, columns={own: column})})
    (view,) = as_dataset(["ธนาคารบัญชี"], reading=reading).views
    assert view.values.toarray().tolist() == [[1, 1]]


def test_footers_make_no_clusters_and_are_not_stored(tmp_path):
    texts = with_footers(written())
    model = fitted(texts, "auto")
    assert adjusted_rand_score(TRUTH, model.labels_) == 1
    model.save(path := tmp_path / "model.nearkin")
    assert not any(word in path.read_bytes() for word in (b"newsletter", b"liability", b"solely"))
    new = [f"penalty goal. {FOOTERS[0]}", f"bank loan. {FOOTERS[0]}", FOOTERS[0]]
    assert list(nearkin.load(path).predict(new)) == [*model.labels_[:2], -1]


def test_a_footer_without_spaces_is_found():
    footers = [
        "ข้อความนี้เป็นความลับโปรดลบทิ้งหากท่านไม่ใช่ผู้รับ",
        "ติดตามข่าวสารและโปรโมชั่นของเราได้ทุกวันทางเว็บไซต์",
    ]
    texts = [f"{text} {footers[n % 2]}" for n, text in enumerate(written(SCRIPTS["thai"], ""))]
    (view,) = as_dataset(texts).views
    assert "ควา" not in view.columns
    assert "ธนา" in view.columns


def test_texts_that_consist_of_set_sentences_keep_them():
    rng = np.random.default_rng(0)
    sentences = [[f"The {word} was late again." for word in topic.split()] for topic in TOPICS]
    texts = [" ".join(rng.choice(sentences[topic], 4)) for topic in TRUTH]
    assert adjusted_rand_score(TRUTH, fitted(texts).labels_) == 1


def test_one_known_word_among_unknown_ones_places_no_text():
    model = fitted(written())
    new = ["quantum lattice photon penalty", "the penalty", "a harsh penalty and a lucky goal"]
    assert list(model.predict(new)) == [-1, model.labels_[0], model.labels_[0]]
    assert not model.predict_proba(new)[0].any()
    assert fitted(pd.Series([*written(), new[0]])).labels_[-1] == -1
