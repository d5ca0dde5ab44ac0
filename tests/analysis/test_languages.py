"""Clusters that only follow the language of their texts are remarked on."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import nearkin
from nearkin.analysis.artefacts import language_warnings
from nearkin.ingest.convert import as_dataset

pytestmark = pytest.mark.filterwarnings("ignore:.*counted the words")

WORDS = {
    "English": "the my is not and parcel invoice late password card",
    "French": "le mon est pas et colis facture retard passe carte",
    "Russian": "не мой это на что посылка счёт поздно пароль карта",
    "Greek": "το μου είναι δεν και δέμα τιμολόγιο αργά κωδικός κάρτα",
}


def written(languages):
    rng = np.random.default_rng(0)
    return [" ".join(rng.choice(WORDS[own].split(), 14)) for own in languages * 40]


@pytest.mark.parametrize("other", ["French", "Russian", "Greek"])
def test_a_fit_warns_and_names_the_languages(other):
    with pytest.warns(UserWarning, match=f"language.*English, {other}.*multilingual"):
        nearkin.MultiViewClustering(2, random_state=0).fit(written(["English", other]))


def test_one_language_or_clusters_across_languages_are_not_remarked_on():
    assert not language_warnings(as_dataset(written(["English"] * 2)), np.arange(80) % 2)
    assert not language_warnings(as_dataset(written(["English", "French"])), np.arange(80) // 40)


def test_the_remark_reaches_the_terminal_the_record_and_the_page_once(tmp_path):
    pd.DataFrame({"text": written(["English", "French"])}).to_csv(tmp_path / "t.csv", index=False)
    command = [sys.executable, "-m", "nearkin", "views", "t.csv", "-k", "2", "-o", "out"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert said.count("mirror the language") == 1
    assert sum("mirror the language" in warning for warning in record["warnings"]) == 1
    assert "mirror the language" in (tmp_path / "out/report.html").read_text()
