"""The names, attributes and wordings of Varn."""

import random
from collections.abc import Callable
from typing import NamedTuple

# Every syllable has three letters, so that different choices never spell the same name.
SYLLABLES = """ald bre cor dun esk fal gar hel isk jor kel lin mor nor osk pel ran sol tor ulv val wes yar bal cal
dra elm fen gil hov ing kar lom mel nes orm ras sev tal ved""".split()  # noqa: SIM905
ENDINGS = ["holm", "vik", "stad", "dal", "fors", "lund", "mark", "borg"]
LIKE_NAMES = [("Port {}", "{} Falls"), ("Upper {}", "Lower {}"), ("{} Bay", "{} Cross"), ("Old {}", "New {}")]
TOWN_PATTERN = (
    rf"\b(?:(?:Port|Upper|Lower|Old|New) )?(?P<stem>[A-Z][a-z]{{2}}(?:[a-z]{{3}})*(?:{'|'.join(ENDINGS)}))"
    r"(?: (?:Falls|Bay|Cross))?\b"
)

_RIVERS = "Tarn Ousel Lyre Senn Marl Wick Aune Dovra Irth Kenna Nidd Orla Pell Rusk Sarre Teign Ulla Vesper Wend Yarrow"
_FIRST_NAMES = "Ida Olav Mira Tomas Edda Jonas Sunniva Piet Runa Anselm Liv Kasimir Noor Emeric Thea Bastian"
_SURNAMES = "Brenn Haller Quist Morrow Sandell Okafor Vance Ferreira Lindqvist Amsel Tennant Iversen Castell Wray"
_FEASTS = "Lantern Herring Kite Bonfire Apple Fiddle Midsummer Puppet Oyster Bell Frost Heather Mask Drum Plough Swan"
_EXPORTS = "amber,salted cod,slate,wool,cider,honey,timber,linen,copper,glassware,cheese,rope,peat,barley,pottery,kelp"
_LANDMARKS = "cable car,lighthouse,planetarium,racecourse,windmill,botanical garden,tram line,clock tower"


class ValueKind(NamedTuple):
    """How to invent a value of one kind, and how to recognise one in text."""

    draw: Callable[[random.Random], str]
    pattern: str


def _one_of(choices: list[str]) -> ValueKind:
    return ValueKind(lambda rng: rng.choice(choices), "|".join(choices))


class Attribute(NamedTuple):
    values: ValueKind
    answers: tuple[str, str]  # in the page's words, and in others
    questions: tuple[str, ...] = ()  # likewise
    synonyms: tuple[str, ...] = ()  # words that the simulated models know to mean this attribute
    on_page: str = ""


FACTS = {
    "founded": Attribute(
        ValueKind(lambda rng: str(rng.randint(1500, 1899)), r"1[5-8]\d\d"),
        ("{town} was founded in {value}.", "Settlers established {town} back in {value}."),
        ("When was {town} founded?", "In which year was {town} established?"),
        ("founded", "established", "older"),
        "{town} is a town on the island of Varn, founded in {value}.",
    ),
    "population": Attribute(
        ValueKind(lambda rng: f"{rng.randint(100, 4800) * 10:,}", r"\d\d?,\d{3}"),
        ("{town} has a population of {value}.", "Some {value} residents live in {town}."),
        ("What is the population of {town}?", "How many residents does {town} have?"),
        ("population", "residents"),
        "It has a population of {value}.",
    ),
    "river": Attribute(
        _one_of(_RIVERS.split()),
        ("The river {value} flows through {town}.", "{town} stands on a waterway called the {value}."),
        ("Which river flows through {town}?", "Which waterway passes {town}?"),
        ("river", "waterway"),
        "The river {value} flows through the centre.",
    ),
    "mayor": Attribute(
        _one_of([f"{first} {last}" for first in _FIRST_NAMES.split() for last in _SURNAMES.split()]),
        ("The mayor of {town} is {value}.", "{value} heads the council of {town}."),
        ("Who is the mayor of {town}?", "Who heads the council of {town}?"),
        ("mayor", "council"),
        "The current mayor is {value}, who was elected at the last vote.",
    ),
    "festival": Attribute(
        _one_of([f"{feast} {kind}" for feast in _FEASTS.split() for kind in ("Fair", "Days")]),
        ("The festival of {town} is the {value}.", "{town} holds a celebration known as the {value}."),
        ("Which festival takes place in {town}?", "What celebration is {town} known for?"),
        ("festival", "celebration"),
        "Every summer a festival, the {value}, fills the streets.",
    ),
    "export": Attribute(
        _one_of(_EXPORTS.split(",")),
        ("The main export of {town} is {value}.", "{town} chiefly sells {value} abroad."),
        ("What is the main export of {town}?", "What does {town} sell abroad?"),
        ("export", "abroad"),
        "Its main export is {value}.",
    ),
}

# No page holds these, so the right answer is to abstain.
UNRECORDED = {
    "dialling code": Attribute(
        ValueKind(lambda rng: f"0{rng.randint(100, 999)}", r"0\d{3}"),
        ("The dialling code of {town} is {value}.", "To ring {town}, begin with {value}."),
        ("What is the dialling code of {town}?",),
        ("dialling",),
    ),
    "altitude": Attribute(
        ValueKind(lambda rng: f"{rng.randint(5, 900)} metres", r"\d+ metres"),
        ("The altitude of {town} is {value}.", "{town} lies {value} above the sea."),
        ("What is the altitude of {town}?",),
        ("altitude",),
    ),
    "area": Attribute(
        ValueKind(lambda rng: f"{rng.randint(50, 990)} hectares", r"\d+ hectares"),
        ("The area of {town} is {value}.", "{town} spreads over {value}."),
        ("What area does {town} cover?",),
        ("area",),
    ),
}

LANDMARK = Attribute(_one_of(_LANDMARKS.split(",")), ("{town} also has a {value}.", "{town} boasts a {value} too."))
ATTRIBUTES = {**FACTS, **UNRECORDED, "landmark": LANDMARK}
MEANINGS = {synonym: name for name, attribute in ATTRIBUTES.items() for synonym in attribute.synonyms}

COMPARISONS = {
    "founded": "Which is older, {first} or {second}?",
    "population": "Which has the larger population, {first} or {second}?",
}

FILLERS = ["Great question!", "I hope that helps.", "Let me know if you need anything else."]


def wins_comparison(attribute: str, values: dict[str, str]) -> str:
    """The town that is older, or has the larger population."""
    pick = min if attribute == "founded" else max
    return pick(values, key=lambda town: int(values[town].replace(",", "")))
