"""The language of each text, roughly: by its script, and within a script by its commonest words."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.ingest.words import split_words
from nearkin.numerics.rows import sample_rows

TEXTS_LOOKED_AT = 600
CHARACTERS_LOOKED_AT = 400
COLUMNS_REMEMBERED = 8
LEAST_VOTES = 2  # One such word may be a name or an abbreviation.
LEAST_SHARE = 0.04  # Of the texts. A rarer language is more likely a mistake.

# Scripts that several of the languages below are written in. Any other stands for its language.
_SHARED_SCRIPTS = "LATIN CYRILLIC ARABIC DEVANAGARI CJK HIRAGANA KATAKANA"
_COMMON_WORDS = """
English: the and of to is in that it for with was on my not this have you are be but at an me \
do no so as we will can from what how am has
German: der die das und ist nicht ich ein eine mit den von zu für auf mein meine sie es im \
bitte habe wir auch noch in an was am so
Dutch: de het een en van ik is niet dat op te met voor mijn zijn maar ook heb er in die was
French: le la les de des et est un une je pas que pour dans du en mon ne il avec sur ce au
Spanish: el la los las de que en un una es no por para con mi del se al lo su pero tengo
Portuguese: os as de que em um uma não para com do da meu minha no na se por mas foi está
Italian: il la le di che un una non per con del della mio mia sono ho in da si ma gli nel
Romanian: și în de la nu cu este un pe pentru că care din am mai sunt meu
Swedish: och att det är en som på jag inte för med har av till min den ett men
Danish or Norwegian: og at det er en som på jeg ikke for med har af av til min den et men
Finnish: ja on ei että se oli mutta kun ole olen minun tämä ovat myös en kanssa
Polish: nie się na to że jest do jak ale mam od po dla czy moje mój przez jestem
Czech or Slovak: je se sa na to že do ale jsem som pro pre není nie jak ako od po mám
Hungarian: az és hogy nem is egy van meg de ez csak már volt még vagy nincs
Turkish: ve bir bu için ile de da çok ama değil ben gibi daha var yok benim
Indonesian or Malay: dan yang di tidak saya ini itu untuk dengan dari ke ada sudah akan
Vietnamese: và của là không có tôi được một cho trong này với các đã
Tagalog: ang ng sa na mga ay ako ko hindi at ito para po
Swahili: na ya wa kwa ni za katika la kuwa hii yangu sana lakini
Russian: не на что это как по но из мой меня для все за от был уже или мне
Ukrainian: не на що це як по але із мій мене для все за від був вже та до
Arabic: في من على إلى أن لا هذا عن مع ما التي الذي هذه لم كان
Persian: در به از که این را با است برای من آن یک ما
Urdu: کے میں کی ہے اور سے کا کو نہیں یہ پر ہیں
Hindi: के में की है और से का को नहीं यह पर हैं मेरा
Chinese: 的 了 是 我 不 在 有 这 這 和 很 们 們 没 沒
Japanese: の は を に が と で た す ま し て い
"""
_VOCABULARIES = {
    language: set(words.split()) for language, words in re.findall("(.+): (.+)", _COMMON_WORDS)
}


def text_languages(texts: Array) -> pd.Series:
    """For a sample of the texts. The others have NaN, as do those that give no clear sign."""
    languages = pd.Series(index=range(len(texts)), dtype=object)
    rows = sample_rows(np.flatnonzero(pd.notna(texts)), TEXTS_LOOKED_AT, np.random.default_rng(0))
    languages[rows] = [_language(text[:CHARACTERS_LOOKED_AT]) for text in texts[rows]]
    return languages.where(languages.map(languages.value_counts()) >= LEAST_SHARE * len(rows))


@lru_cache(TEXTS_LOOKED_AT * COLUMNS_REMEMBERED)  # A fit and its report look at the same texts.
def _language(text: str) -> str | None:
    words = split_words(text)
    votes = Counter(
        {language: len(own.intersection(words)) for language, own in _VOCABULARIES.items()}
    )
    if not text.isascii():
        scripts = (re.split("[ -]", unicodedata.name(word[0], "CJK"))[0] for word in words)
        votes.update(script.title() for script in scripts if script not in _SHARED_SCRIPTS.split())
    (language, most), (_, second) = votes.most_common(2)
    return language if most >= LEAST_VOTES and most > second else None
