"""The corpus's texts, by their words alone and with a text model.

python -m benchmarks.texts
"""

import warnings
from dataclasses import replace

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.harness.cases import ROOT
from benchmarks.harness.corpus import ari, corpus_index, fit, read_labelled
from benchmarks.harness.pages import describe_machine, write_page
from nearkin.ingest.convert import as_dataset

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
INTRODUCTION = f"""# Texts

ARI times 100 at seed 0, with the number of clusters given or automatic. "words" is the default, and
"model" is `--text-model {MODEL}`. The handling of words was designed on ag_news,
bbc_news, google_news_titles and search_snippets."""


def compare(name: str) -> dict[str, float]:
    data, row = read_labelled("text", name), {}
    for way, model in {"words": None, "model": MODEL}.items():
        encoded = replace(data, features=as_dataset(data.features, text_model=model))
        for count, n_clusters in {"given": data.n_classes, "automatic": "auto"}.items():
            row[f"{way}, {count}"] = ari(data, fit(encoded, n_clusters).labels_)
    return row


def main() -> None:
    names = corpus_index().query("kind == 'text'")["name"]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        table = pd.DataFrame(map(compare, names), list(names))
    table.loc["mean"] = table.mean()
    command = f"Command: `python -m benchmarks.texts`. Machine: {describe_machine()}."
    blocks = [INTRODUCTION, table.round(1).reset_index(names="set"), command]
    print(write_page(ROOT / "benchmarks/results/texts.md", blocks))


if __name__ == "__main__":
    main()
