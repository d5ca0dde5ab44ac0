"""How a text is cut into words in any script, and rid of the passages that many texts repeat.

Saved models depend on the patterns, and on the lengths of runs and passages.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from zlib import crc32

import regex

RUN_UNITS = 3
PASSAGE_WORDS = 8  # A longer sentence is compared in runs of so many words,
PASSAGE_CHARACTERS = 32  # or of so many characters where no spaces show the words.
SHORTEST_PASSAGE = 3
LEAST_REPEATS = 5  # The texts that a passage must occur in.
LEAST_OWN_WORDS = 5  # With fewer beside it, a passage is what its text has to say.
LEAST_PASSAGE_SHARE = 0.01  # Of all the words. Less is a few set phrases, which do no harm.

# Unicode's rules for breaking lines tell which scripts put no space between words. In Chinese and
# Japanese each character is taken as a word. Thai, Lao, Khmer and Burmese would need a dictionary,
# so each run of a few letters with their marks stands in for one.
IDEOGRAPH = r"[[\p{Line_Break=ID}\p{Line_Break=CJ}]&&[\p{Lo}\p{Lm}]]"
JOINED = r"\p{Line_Break=SA}"
UNSPACED = rf"[{IDEOGRAPH}{JOINED}]"
_SPACED = rf"[\p{{L}}--{UNSPACED}][[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]"
_WORD = regex.compile(rf"(?V1){_SPACED}+|{IDEOGRAPH}|{JOINED}+")
_UNIT = regex.compile(rf"\G(?={JOINED})\p{{Logical_Order_Exception}}?\X")  # Some vowels lead.
# What is invisible or only stretches a word, and the optional vowels of right-to-left scripts.
_OPTIONAL = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}\u0640]|(?<=[\p{Bidi_Class=R}\p{Bidi_Class=AL}])\p{M}+"
)
_ASCII_WORD = re.compile("[a-z][a-z0-9]+")  # The same words, three times as quickly.
_FIRST_WORD = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]"
    r"|[^\W\d_](?:[^\W_\u3040-\u30ff\u3400-\u9fff]|[\u0300-\u036f\u0900-\u0dff])+"
)
NO_WORDS = re.compile(r"(?<!\S)\S+@\S+|https?://\S+|www\.\S+|</?\w[^<>]{0,200}>|&#?\w+;")

_SENTENCE = regex.compile(r"[^\p{Sentence_Terminal}\n]+[\p{Sentence_Terminal}\n]*")
_TOKEN = regex.compile(rf"(?V1)({_SPACED}*|{UNSPACED})")
_HAS_UNSPACED = regex.compile(rf"(?V1){UNSPACED}")

BY_UNICODE = "unicode"  # The form of a text column. One without a form knows only a few scripts.


def split_words(text: str, form: str = BY_UNICODE) -> list[str]:
    """In lower case, without addresses, links and tags."""
    text = NO_WORDS.sub(" ", text)
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    if form != BY_UNICODE:
        return _FIRST_WORD.findall(text.lower())
    text = _OPTIONAL.sub("", unicodedata.normalize("NFC", text)).lower()
    words = _WORD.findall(text)
    if not _HAS_UNSPACED.search(text):
        return words
    return [run for word in words for run in _runs(_UNIT.findall(word) or [word], RUN_UNITS)]


def _runs(parts: Sequence[str], length: int) -> list[str]:
    """Each `length` parts in a row, or all of them if there are fewer."""
    return ["".join(parts[at : at + length]) for at in range(max(len(parts) - length, 0) + 1)]


def find_passages(texts: Collection[str]) -> tuple[int, ...]:
    """The checksums of footers and notices: what many texts repeat beside words of their own.

    Texts that consist of set sentences, as form letters do, have nothing else to go by.
    """
    held = [{key for *_, keys in _sentences(text) for key in keys} for text in texts]
    repeats = Counter(key for keys in held for key in keys)
    repeated = {key for key, count in repeats.items() if count >= LEAST_REPEATS}
    beside_own = Counter[int]()
    n_removed = 0
    for text, keys in zip(texts, held, strict=True):
        if found := keys & repeated:
            rest = without_passages(text, found)
            if len(split_words(rest)) >= LEAST_OWN_WORDS:
                beside_own.update(found)
                n_removed += len(text) - len(rest)
    if n_removed < LEAST_PASSAGE_SHARE * sum(map(len, texts)):
        return ()
    return tuple(sorted(key for key, count in beside_own.items() if 2 * count > repeats[key]))


def without_passages(text: str, passages: Collection[int]) -> str:
    """`passages` should be a set."""
    if not passages:
        return text
    kept = []
    for parts, length, keys in _sentences(text):
        for start, key in enumerate(keys):
            if key in passages:
                covered = slice(2 * start + 1, 2 * (start + length) + 1)
                parts[covered] = [""] * len(parts[covered])
        kept += parts
    return "".join(kept)


def _sentences(text: str) -> Iterator[tuple[list[str], int, list[int]]]:
    """Each one's parts, with the words at the odd places, and the length and checksums of its runs.

    Numbers, addresses and punctuation are not compared, as they vary within one notice.
    """
    for sentence in _SENTENCE.findall(NO_WORDS.sub(" ", text)):
        parts = _TOKEN.split(sentence)
        length = PASSAGE_CHARACTERS if _HAS_UNSPACED.search(sentence) else PASSAGE_WORDS
        words = parts[1::2]
        runs = _runs(words, length) if len(words) >= SHORTEST_PASSAGE else []
        yield parts, length, list(map(checksum, runs))


def checksum(text: str) -> int:
    """Too short for the text to be worked out from it."""
    return crc32(text.lower().encode(errors="replace"))
