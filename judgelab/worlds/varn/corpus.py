"""The island's pages, and the table of every fact in them."""

import random
from dataclasses import dataclass, field

import polars as pl

from judgelab.core.hashing import seeded
from judgelab.tables.schemas import DOCUMENTS
from judgelab.worlds.varn.vocabulary import ENDINGS, FACTS, LIKE_NAMES, SYLLABLES

FACT_TABLE = {
    "town": str,
    "attribute": str,
    "value": str,
    "has_namesake": bool,
    "archived": bool,  # an archive page gives an older value
    "doc_id": str,
    "start": int,
    "end": int,
}

PAIRED_SHARE = 24 / 40
ARCHIVED_SHARE = {True: 7 / 24, False: 5 / 16}  # of towns with and without a namesake
ARCHIVED_ATTRIBUTES = ("population", "mayor")
CURRENT_DATE, ARCHIVE_DATE = "2026-01-01", "2009-01-01"

_SCENERY = ["Visitors praise its quiet lanes.", "Stone houses line its market square.", "Low hills shelter it."]
_ARCHIVE = (
    "This page keeps the 2009 record of {town}. In 2009 {town} had a population of {population}. "
    "In 2009 the mayor of {town} was {mayor}."
)
_GUIDES = {
    "Getting around": "Buses link every town on Varn. A ferry follows each large river in summer.",
    "When to visit": "Summer is mild and busy. Nearly every town holds a festival before autumn.",
    "Local government": "Each town elects a mayor. Seats are shared out by population.",
    "Trade": "The island lives by export. Most harbours were founded for that purpose.",
}


@dataclass
class _Town:
    name: str
    values: dict[str, str]
    has_namesake: bool
    old_values: dict[str, str] = field(default_factory=dict)


def build_corpus(towns: int, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The documents and the facts."""
    rng = seeded("varn", seed)
    documents, facts = [], []
    for town in _draw_towns(towns, rng):
        doc_id = town.name.lower().replace(" ", "-")
        lines = [FACTS[attribute].on_page.format(town=town.name, value=v) for attribute, v in town.values.items()]
        page = " ".join([lines[0], rng.choice(_SCENERY), *lines[1:]])
        documents.append((doc_id, town.name, CURRENT_DATE, page))
        for (attribute, value), line in zip(town.values.items(), lines, strict=True):
            start, archived = page.index(line), attribute in town.old_values
            facts.append((town.name, attribute, value, town.has_namesake, archived, doc_id, start, start + len(line)))
        if town.old_values:
            archive = _ARCHIVE.format(town=town.name, **town.old_values)
            documents.append((f"{doc_id}-2009", f"{town.name} archive", ARCHIVE_DATE, archive))
    documents += [(f"guide-{i}", title, CURRENT_DATE, text) for i, (title, text) in enumerate(_GUIDES.items(), 1)]
    return pl.DataFrame(documents, DOCUMENTS, orient="row"), pl.DataFrame(facts, FACT_TABLE, orient="row")


def _draw_towns(count: int, rng: random.Random) -> list[_Town]:
    pairs = round(count * PAIRED_SHARE / 2)
    stems = _draw_stems(count - pairs, rng)
    towns = []
    for stem in stems[:pairs]:
        first, second = (form.format(stem) for form in rng.choice(LIKE_NAMES))
        values = _draw_values(rng, unlike={})
        towns += [_Town(first, values, True), _Town(second, _draw_values(rng, unlike=values), True)]
    towns += [_Town(stem, _draw_values(rng, unlike={}), False) for stem in stems[pairs:]]
    for has_namesake, share in ARCHIVED_SHARE.items():
        group = [town for town in towns if town.has_namesake == has_namesake]
        for town in rng.sample(group, round(len(group) * share)):
            old = _draw_values(rng, unlike=town.values)
            town.old_values = {attribute: old[attribute] for attribute in ARCHIVED_ATTRIBUTES}
    return sorted(towns, key=lambda town: town.name)


def _draw_stems(count: int, rng: random.Random) -> list[str]:
    syllables = 1
    while len(ENDINGS) * len(SYLLABLES) ** syllables < 2 * count:
        syllables += 1
    stems: dict[str, None] = {}
    while len(stems) < count:
        stems["".join([*rng.choices(SYLLABLES, k=syllables), rng.choice(ENDINGS)]).capitalize()] = None
    return list(stems)


def _draw_values(rng: random.Random, unlike: dict[str, str]) -> dict[str, str]:
    """Values that differ from a namesake's or from today's, so that mixing them up is always wrong."""
    values = {}
    for name, attribute in FACTS.items():
        while (value := attribute.values.draw(rng)) == unlike.get(name):
            pass
        values[name] = value
    return values
