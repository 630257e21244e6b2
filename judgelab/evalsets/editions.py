"""What titles and dates say about documents: which are outdated copies, and which have a namesake."""

import re
from collections import defaultdict
from itertools import permutations

import polars as pl

from judgelab.text import fold, terms, words

MOST_NAMESAKES = 3  # a word that more titles hold is a common noun, and no name

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_DATE = re.compile(rf"{_YEAR.pattern}(?:[-./]\d\d?){{0,2}}年?")
_EDITION = re.compile(
    r"\b(?:archived?|outdated|obsolete|superseded|deprecated|draft|(?:v|version |rev )\d[\d.]*)\b"
    r"|(?<=\W)(?:old|previous|copy|current|latest)\W*$|存档|归档|旧版|新版"
)


def newer_editions(documents: pl.DataFrame) -> dict[str, str]:
    """For each outdated document, the id of the one that replaces it.

    That is the latest with the same title, but for years and such words as "archive". Unless the older title has such
    a word, half of the older text must also survive: two meetings' notes do not replace each other.
    """
    by_subject = defaultdict(list)
    for doc_id, title, date, text in documents["doc_id", "title", "date", "text"].drop_nulls().iter_rows():
        name = fold(title).replace("_", " ")
        subject = tuple(words(_EDITION.sub(" ", _DATE.sub(" ", name))))
        by_subject[subject].append(((_YEAR.findall(date)[:1], date), doc_id, name, text))
    replaced = {}
    for editions in by_subject.values():
        latest, latest_id, _, latest_text = max(editions)
        older = [edition for edition in editions if edition[0] < latest]
        surviving = set(terms(latest_text)) if older else set()
        for _, doc_id, name, text in older:
            held = set(terms(text))
            if _EDITION.search(name) or 2 * len(held & surviving) >= len(held):
                replaced[doc_id] = latest_id
    return replaced


def like_named(titles: pl.Series) -> set[str]:
    """The titles that share a rare word, and half of their words, with another."""
    spelled = {title: set(words(title)) for title in titles.drop_nulls().unique()}
    holders = defaultdict(list)
    for title, held in spelled.items():
        for word in held:
            holders[word].append(title)
    pairs = (pair for group in holders.values() if len(group) <= MOST_NAMESAKES for pair in permutations(group, 2))
    return {first for first, second in pairs if 2 * len(spelled[first] & spelled[second]) >= len(spelled[first])}
