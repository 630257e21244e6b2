"""The rules by which the lexical writer makes questions in each language."""

from typing import NamedTuple

import regex

from judgelab.graders.tokens import MONTHS
from judgelab.text.language import is_english
from judgelab.text.words import STOP_WORDS

SLOT = "\0"  # where the answer stood
NUMBER = r"(?<![\p{Latin}\d.,:/–-])\d+(?:,\d{3})*(?:\.\d+)?(?![\p{Latin}\d:/–-]|[.,]\d)"
YEAR = rf"(?=(?:1\d|20)\d\d(?!\d)){NUMBER}"
AUXILIARY = "is|are|was|were|can|will|must|should|may|would|could|(?:has|have|had)(?= been)"

_LINKS = "not also after before during between through under over within every each many most some both other"
FUNCTION_WORD = rf"(?:{'|'.join([*sorted(STOP_WORDS), *_LINKS.split()])})\b"
_NAME = r"\p{Lu}[\p{L}-]+(?: (?:(?:of|de|von|van|\p{Lu}\.) )?\p{Lu}[\p{L}-]+)*+"
_NAMED = rf"(?<answer>{_NAME})(?= (?!and |or |of ){FUNCTION_WORD}|[.,;]|$)"
_PLAIN = rf"(?!{FUNCTION_WORD})\p{{Ll}}[\p{{L}}-]+"
_PHRASE = rf"(?<answer>(?:{_PLAIN} ){{0,3}}{_PLAIN})(?<!ed|ly)(?=[.;]|$)"
_MONTH = f"(?:{'|'.join(map(str.title, MONTHS))})"
_NO_RANGE = r"(?!,? (?:and|or|to) \d)"
_AMOUNT = rf"(?<answer>(?!{YEAR}){NUMBER}(?: [mb]illion)?){_NO_RANGE}"
_PAST = "became|began|brought|built|came|fell|found|gave|grew|held|led|left|lost|made|met|rose|said|saw|took|won|wrote"
_VERB = rf"\b(?:{AUXILIARY}|has|have|had|do|does|did|{_PAST}|\p{{Ll}}{{2,}}ed)\b|\p{{Ll}}+s (?:an?\b|the\b|through|\0)"
_MEASURE = "[个人名年月天次种项条座家所场岁米吨位件份倍小公英美元]"


class Language(NamedTuple):
    """Each rule is a pattern whose group `answer` is the reference, and the words that replace the whole match."""

    rules: list[tuple[str, str]]
    fallback: list[tuple[str, str]]  # for a sentence with no name or number
    clause_end: str
    fragment: str  # a clause that needs its neighbour
    unresolved: str  # a clause about someone whom it does not name
    fewest_terms: int
    most_words: int
    topic: str
    comparison: tuple[str, str]  # of numbers, and of years
    mark: str = "?"


ENGLISH_GRAMMAR = Language(
    rules=[
        (rf"\b(?i:on) (?<answer>(?:\d\d? {_MONTH}|{_MONTH} \d\d?)\b(?:,? {YEAR})?)", "on what date"),
        (rf"\b(?i:in) (?<answer>{_MONTH} {YEAR}){_NO_RANGE}", "in what month and year"),
        (rf"\b(?i:in) (?<answer>{YEAR}){_NO_RANGE}", "in what year"),
        (rf"(?<=\b(?:by|since|until|from|of|after|before) )(?<answer>{YEAR}){_NO_RANGE}", "what year"),
        (rf"(?<!\bthe )(?<answer>{NUMBER}(?: ?%| per ?cent))", "what percentage"),
        (rf"(?<answer>[$£€]{NUMBER}(?: [mb]illion)?)", "how much"),
        (rf"(?<=\p{{Ll}} )(?<!(?:{_MONTH}|\d to|\d and|\bthe|\ban?) ){_AMOUNT}(?= {_PLAIN})", "how many"),
        (rf"(?<=\b(?:of|is|was) ){_AMOUNT}(?=[.;,]|$)", "how many"),
        (rf"\b[Tt]he (?<kind>{_PLAIN}(?<!ed|ing|al|ly|st|ew|ic|ern)) (?<answer>{_NAME})(?!['’])", "which {kind}"),
        (rf"(?<=\b(?:is|was|by) )(?=\p{{Lu}}\S+ \p{{Lu}}){_NAMED}", "who or what"),
        (rf"(?<!\p{{Lu}}\w+ of )(?<=\b(?:as|of|to|with|from|in|at|called|named) )(?:the )?{_NAMED}", "what"),
        (rf"(?<=^|, )(?!(?i:{FUNCTION_WORD}))(?=\S+ \p{{Lu}})(?<answer>{_NAME})(?= (?:{_VERB}))", "who or what"),
    ],
    fallback=[
        (rf"(?<=\b(?:is|are|as|by|with|on|for|from|into|called|includes?|uses?) )(?:an? |the )?{_PHRASE}", "what"),
        (rf"(?<=\p{{Ll}} )(?:an?|the|your|our) {_PHRASE}", "what"),
        (rf"(?<=^{_NAME} \p{{Ll}}+s ){_PHRASE}", "what"),
    ],
    clause_end=r"(?<!\d), |,(?!\d| \d{4}) ?|[;:] | ?— ?| – | (?=(?:which|who|while|because|although|but|where|when) )",
    fragment=(
        rf"^(?!\S.*? (?:{_VERB}))|^(?:{AUXILIARY}|has|have|had|{_PAST}|\p{{Ll}}+(?:ed|ing|ly|s))\b"
        r"|^(?:which|who|whose)\b|^(?i:that|such|with|as|to|or|if|when|where|after|before|once|since|unless)\b[^,]*$"
    ),
    unresolved=r"(?i)^[^\p{Lu}]?(?:\S+ ){0,3}(?:he|she|they|his|her|their|them|this|these|those|such|there)\b",
    fewest_terms=3,
    most_words=16,
    topic="Regarding {title}, {question}",
    comparison=(
        "Which gives the larger figure for “{label}”, {first} or {second}?",
        "Which gives the earlier year for “{label}”, {first} or {second}?",
    ),
)

CHINESE = Language(
    rules=[
        (rf"(?<answer>{YEAR} ?年(?: ?\d\d? ?月)(?: ?\d\d? ?日)?)", "什么时候"),
        (rf"(?<answer>{YEAR} ?年)(?![代的]| ?\d)", "哪一年"),
        (rf"(?<answer>{NUMBER} ?[%％])", "百分之多少"),
        (rf"(?<![年月第纪] ?)(?!{YEAR})(?<answer>{NUMBER} ?[万亿]?)(?= ?(?:{_MEASURE}|[。，]|$))", "多少"),
        (r"[《“](?<answer>[^《》“”]{2,15})[》”]", "什么"),
        (r"(?<answer>(?<=[，是由和与]|^)\p{Han}{2,4}(?:·\p{Han}{1,4})+)(?=[，。的和与在是]|$)", "谁"),
        (r"(?<=(?<![但于还或总就也都不只而])是|称为|叫做|名为|成为)(?<answer>\p{L}{2,10})(?=[。，；]|$)", "什么"),
        (r"(?<=位于|来自)(?<answer>\p{Han}{2,10})(?=[。，；]|$)", "哪里"),
    ],
    fallback=[(r"(?<=\p{Han}{2}(?:[的了]|包括|使用|需要))(?<answer>[\p{Han}--[的了]]{2,6})(?=[。；]|$)", "什么")],
    clause_end=r"[，；：]|,(?!\d)",
    fragment=r"^(?:比如|例如|包括|其中|以及|然后|[并还也又而且则即是])",
    unresolved=r"^[他她这那此]",
    fewest_terms=18,
    most_words=36,
    topic="关于{title}，{question}",
    comparison=("{first}和{second}，哪一个的“{label}”数字更大？", "{first}和{second}，哪一个的“{label}”年份更早？"),
    mark="？",
)

# In any other language, a blank stands for the answer.
OTHER = Language(
    rules=[(rf"(?<answer>{NUMBER})", "___"), (rf"(?<=\p{{Ll}} )(?<answer>{_NAME})", "___")],
    fallback=[(r"(?<= )(?<answer>[\p{L}\p{M}]{5,})(?=[.,;।]|$)", "___")],
    clause_end=r",(?!\d) ?|[;:] |、",
    fragment="^$",
    unresolved="^$",
    fewest_terms=5,
    most_words=30,
    topic="{title}: {question}",
    comparison=("“{label}”, max: {first} / {second}?", "“{label}”, min: {first} / {second}?"),
)


def language_of(text: str) -> Language:
    if is_english(text):
        return ENGLISH_GRAMMAR
    return CHINESE if regex.search(r"\p{Han}", text) and not regex.search(r"\p{Hiragana}", text) else OTHER
