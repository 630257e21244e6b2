"""Numbers in a text, whether in digits, in English words or in Chinese numerals."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

import regex

from judgelab.text.words import lazy_pattern

SMALL_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_SMALL_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth""".split()  # noqa: SIM905
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]

_VALUES = {
    **{word: value for names in (SMALL_NUMBERS, _SMALL_ORDINALS) for value, word in enumerate(names)},
    **{word: 10 * tens for tens, name in enumerate(TENS, 2) for word in (name, f"{name[:-1]}ieth")},
    **{digit: value for digits in ("零一二三四五六七八九", "〇一两") for value, digit in enumerate(digits)},
}
_SCALE_WORDS = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_CHINESE_SCALES = {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_SCALES = _SCALE_WORDS | _CHINESE_SCALES | {"k": 10**3, "mn": 10**6, "bn": 10**9}


def _any_of(names: Iterable[str]) -> str:
    """Each in lower case, capitalised or in capitals. Ignoring case would let in look-alikes such as the Turkish İ."""
    return rf"(?:{'|'.join(form for name in names for form in (name, name.title(), name.upper()))})\b"


_UNIT = _any_of(SMALL_NUMBERS[1:10] + _SMALL_ORDINALS[1:10])
_BELOW_100 = rf"(?:{_any_of(TENS)}(?:[ -]{_UNIT})?|{_any_of(filter(str.isascii, _VALUES))})"
_SCALE = _any_of(_SCALE_WORDS)
_CHINESE_DIGIT = "[零〇一二两三四五六七八九]"

_SIGN = rf"(?<![\w)%.-]|\d\ )[-−](?=[$€£]?\.?\d)[$€£]?|\b(?i:minus|negative)(?<!(?:\d|\b{_BELOW_100})\ \w+)\ |负"
_FRACTION = r"""(?<![\d/.,])(?:(?P<whole>\d{1,3})\ )?(?P<over>\d{1,2})[/⁄](?P<under>[1-9]\d?)(?![\d/])
  | (?P<under>[一二三四五六七八九十]{1,3})分之(?P<over>[一二三四五六七八九十]{1,3})"""
_IN_DIGITS = rf"""(?<![A-Za-z\d])
    (?P<digits>
        \d{{1,3}}(?:[,\xa0\u202f]\d{{3}}(?!\d)){{1,9}}(?:\.\d+)?                       # 1,234.5
      | \d{{1,3}}(?:(?:\.\d{{3}}){{1,9}},\d{{1,2}}|(?:\.\d{{3}}){{2,9}})|\d{{1,9}},\d{{1,2}}(?![\d,])  # 1.234,5
      | \d{{1,99}}(?:\.\d+)?(?:[eE][-+]?\d{{1,2}}\b)?
      | (?<![\w.)])\.\d+)
    (?:(?i:st|nd|rd|th)\b|(?P<words>(?:\ ?(?:{_SCALE}|[mb]n\b|[百千万萬亿億])|k\b){{0,3}}))"""
_YEAR_IN_WORDS = rf"""\b(?P<century>{_any_of([*SMALL_NUMBERS[13:], "twenty"])})
    \ (?P<words>(?=(?i:\w+(?:teen|ty|elve|leven))\b){_BELOW_100})"""
# "One hundred and two" is one number, and "one hundred and two hundred" is two.
_IN_WORDS = rf"""\b(?P<half>[Hh]alf)\ a(?P<scale>\ {_SCALE})
  | \b(?P<words>(?:[Aa](?=\ {_SCALE})|{_BELOW_100})
        (?:[ -](?P<last>{_SCALE})(?:(?:\ (?i:and)(?!\ [\w-]+\ (?P=last)))?[ -]{_BELOW_100})?){{0,8}})
    (?:(?:\ point(?P<decimals>(?:\ (?:zero|{_UNIT}))+)|(?P<half>\ and\ a\ half\b))(?P<scale>\ {_SCALE})?)?"""
_IN_CHINESE = rf"""(?:百分之)?(?P<words>(?:{_CHINESE_DIGIT}|十)(?:{_CHINESE_DIGIT}|[十百千万萬亿億]){{0,24}})
    (?:点(?P<decimals>{_CHINESE_DIGIT}+)(?P<scale>[万萬亿億])?)?"""
_NUMBER = lazy_pattern(
    rf"(?P<minus>{_SIGN})?(?:{_FRACTION}|{_IN_DIGITS}|{_YEAR_IN_WORDS}|{_IN_WORDS}|{_IN_CHINESE})", regex.VERBOSE
)
_PIECE = lazy_pattern(r"[a-z]+|\p{Han}")


@dataclass(frozen=True, slots=True)
class Number:
    value: Decimal
    start: int
    end: int


def find_numbers(text: str) -> list[Number]:
    """Each number, in order. Ordinals count; a hyphen between two numbers is a range, not a sign."""
    return [Number(_value(match), *match.span()) for match in _NUMBER.finditer(text)]


def plain(value: Decimal) -> str:
    return f"{value.normalize():f}"


def _value(match: regex.Match[str]) -> Decimal:
    if match["over"]:
        over, under = (
            Decimal(part) if part.isdigit() else _spelled(part, Decimal(0)) for part in match.group("over", "under")
        )
        value = Decimal(match["whole"] or 0) + over / under
    else:
        value = _spelled(match["words"] or "", _digits(match["digits"] or "0"))
    if match["century"]:
        value += 100 * _VALUES[match["century"].casefold()]
    if match["decimals"]:
        value += Decimal("0." + "".join(str(_VALUES[digit]) for digit in _pieces(match["decimals"])))
    if match["half"]:
        value += Decimal("0.5")
    value = _spelled(match["scale"] or "", value)
    return -value if match["minus"] else value


def _digits(written: str) -> Decimal:
    """A comma before three digits groups thousands; any other is a decimal comma."""
    if regex.search(r",\d{1,2}$|\..*[.,]", written):
        return Decimal(written.replace(".", "").replace(",", "."))
    return Decimal(regex.sub(r"[,\xa0\u202f]", "", written))


def _spelled(text: str, first: Decimal) -> Decimal:
    pieces = _pieces(text)
    if len(pieces) > 1 and all(piece in _VALUES and not piece.isascii() for piece in pieces):
        return Decimal("".join(str(_VALUES[piece]) for piece in pieces))  # a year, digit by digit: 一九八四
    groups = [(first, 1)]  # each a value, and the scale that it ends in
    for piece in pieces:
        if piece in _VALUES:
            groups.append((Decimal(_VALUES[piece]), 1))
            continue
        # A scale multiplies the smaller groups before it: in "two million five hundred thousand", the five hundred.
        scale, scaled = _SCALES[piece], Decimal(0)
        while groups and groups[-1][1] < scale:
            scaled += groups.pop()[0]
        groups.append(((scaled or 1) * Decimal(scale), scale))
    return sum((value for value, _ in groups), Decimal(0))


def _pieces(text: str) -> list[str]:
    return [piece for piece in _PIECE.findall(text.casefold()) if piece in _VALUES or piece in _SCALES]
