"""Hand-written rules that turn a sentence into a question, and answer one, with no model."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from judgelab.core.hashing import seeded
from judgelab.evalsets.tasks import Draft, WritingTask
from judgelab.graders.tokens import MONTHS
from judgelab.rag.extractive import best_sentences
from judgelab.rag.generation import ABSTENTION, Passage, Prompt
from judgelab.text.language import is_english
from judgelab.text.words import STOP_WORDS, fold, lazy_pattern, sentences, terms, words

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
    which_is_larger: str
    which_is_earlier: str
    mark: str = "?"


_ENGLISH = Language(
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
    which_is_larger="Which gives the larger figure for “{label}”, {first} or {second}?",
    which_is_earlier="Which gives the earlier year for “{label}”, {first} or {second}?",
)

_CHINESE = Language(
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
    which_is_larger="{first}和{second}，哪一个的“{label}”数字更大？",
    which_is_earlier="{first}和{second}，哪一个的“{label}”年份更早？",
    mark="？",
)

# In any other language, a blank stands for the answer.
_OTHER = Language(
    rules=[(rf"(?<answer>{NUMBER})", "___"), (rf"(?<=\p{{Ll}} )(?<answer>{_NAME})", "___")],
    fallback=[(r"(?<= )(?<answer>[\p{L}\p{M}]{5,})(?=[.,;।]|$)", "___")],
    clause_end=r",(?!\d) ?|[;:] |、",
    fragment="^$",
    unresolved="^$",
    fewest_terms=5,
    most_words=30,
    topic="{title}: {question}",
    which_is_larger="“{label}”, max: {first} / {second}?",
    which_is_earlier="“{label}”, min: {first} / {second}?",
)

_ASIDES = lazy_pattern(r" ?[(（][^()（）]*[)）]|\[\w{1,20}\]|\]\([^()]*\)|[*`\[\0\ufeff]|^(?:[-•>]|\d+[.)]) ")
_OPENER = lazy_pattern(r"(?i)^(?:(?:and|but|while|because|although|however|thus|then|so)\b,? |(?:但是?|因此|然而)，?)")
_INVERTIBLE = lazy_pattern(
    rf"(?<subject>(?:(?!that |who |which )[^\s,\0]+ ){{1,7}}?)(?<verb>{AUXILIARY}) (?<rest>(?:[^\s,\0]+ ){{0,5}})\0"
)
_TAIL = lazy_pattern(r"(?<!ed) (?:in|for|with|by|from|at|on|after|during) ")
_PAIRS = """
founded:established built:constructed began:started begin:start begins:starts ended:finished created:made
used:employed called:named known:recognised located:situated received:got won:gained defeated:beat died:perished
killed:slain showed:demonstrated shows:demonstrates found:discovered proposed:suggested announced:declared stated:said
argued:claimed bought:purchased buy:purchase provided:supplied provides:supplies provide:supply produced:generated
produces:generates required:needed requires:needs require:need allowed:permitted allows:permits allow:permit
helped:assisted chosen:selected included:contained includes:contains include:contain occurred:happened occurs:happens
occur:happen remained:stayed increased:grew decreased:fell reduced:lowered changed:altered moved:relocated
published:issued released:launched written:authored considered:deemed described:portrayed developed:devised
designed:planned caused:triggered kept:retained attempted:tried completed:finished ordered:commanded sent:dispatched
gave:granted given:granted led:headed flows:runs main:chief major:principal large:big largest:biggest larger:bigger
small:little important:significant current:present first:earliest final:last famous:renowned entire:whole
many:numerous several:various often:frequently usually:typically approximately:roughly nearly:almost mainly:chiefly
primarily:chiefly originally:initially annual:yearly modern:present-day area:region region:area country:nation
countries:nations city:municipality town:settlement people:persons centre:middle company:firm companies:firms
employees:staff customers:clients students:pupils residents:inhabitants war:conflict method:technique
problem:difficulty problems:difficulties result:outcome results:outcomes purpose:aim goal:aim type:kind types:kinds
part:portion parts:portions amount:quantity price:cost fee:charge limit:cap rule:regulation rules:regulations
law:statute laws:statutes study:investigation idea:notion disease:illness film:movie team:squad error:fault job:post
建于:始建于 成立:创立 建立:创建 建造:修建 开始:起始 结束:终止 使用:采用 获得:得到 认为:觉得 表示:声称 提出:倡议
发现:找到 导致:造成 包括:包含 需要:须要 允许:准许 提供:供给 增加:增长 减少:降低 改变:更改 发生:出现 位于:坐落在
称为:叫作 主要:首要 重要:关键 大约:约莫 通常:一般 目前:现在 最初:起初 地区:区域 城市:都市 公司:企业 员工:职员
居民:住户 方法:办法 问题:难题 目的:目标 战争:战事 研究:探究 价格:售价 规定:规则 许多:很多 著名:有名 购买:买入
宣布:宣告
"""
SYNONYMS = dict(pair.split(":") for pair in _PAIRS.split())
# After "a" or "an" a word stays, since its synonym may need the other article.
_KNOWN = lazy_pattern(rf"(?<![\p{{Latin}}-]|\ban? |\b[Hh]ow )(?:{'|'.join(SYNONYMS)})(?![\p{{Latin}}-])")
LABEL_WORDS = 2
_NAMES_SOMETHING = lazy_pattern(r"\s\p{Lu}|^\p{Lu}\S* \p{Lu}|\p{Han}.{15}")  # unspaced text: by its length
_OPENS_WITH_PRONOUN = lazy_pattern(r"^(?:\S+ ){0,3}its?\b|^[它该其]")
_TOPIC_PHRASE = lazy_pattern(
    rf"(?:\b(?!(?i:{FUNCTION_WORD}))[\p{{Latin}}-]{{3,}}\b(?<!ed|ly) ?){{2,3}}(?=[.,;]|(?<= ){FUNCTION_WORD})"
)
_TOPIC = lazy_pattern("^" + _ENGLISH.topic.format(title="[^,]*", question=""))
_LABEL = lazy_pattern(rf"((?:\p{{Ll}}+ ){{1,{LABEL_WORDS}}}|\p{{Han}}{{2,3}} ?)({NUMBER})")


def language_of(text: str) -> Language:
    if is_english(text):
        return _ENGLISH
    return _CHINESE if regex.search(r"\p{Han}", text) and not regex.search(r"\p{Hiragana}", text) else _OTHER


def cloze_gaps(sentence: str, language: Language) -> list[tuple[str, str]]:
    """Every question that the rules can make of the sentence, with no question mark, and its answer."""
    text = " ".join(_ASIDES.sub("", sentence).split())
    return list(_gaps(text, language.rules, language)) or list(_gaps(text, language.fallback, language))


def _gaps(text: str, rules: list[tuple[str, str]], language: Language) -> Iterator[tuple[str, str]]:
    for pattern, asking in rules:
        for match in regex.finditer(pattern, text, regex.V1):
            clause = _clause(f"{text[: match.start()]}{SLOT}{text[match.end() :]}".rstrip(".!。！ "), language)
            if terms(clause) and _reads_alone(clause, language):
                wording = asking.format_map(match.groupdict())
                if language is _CHINESE:
                    clause = regex.sub(r" ?\0 ?", SLOT, clause)
                question = _in_english(clause, wording) if language is _ENGLISH else clause.replace(SLOT, wording)
                yield question, match["answer"].strip()


def _clause(text: str, language: Language) -> str:
    """The clause with the slot, extended by its neighbours until it is a complete statement. People ask no more."""
    ends = [0, *(match.end() for match in regex.finditer(language.clause_end, text)), len(text)]
    last = next(index for index, end in enumerate(ends) if end > text.index(SLOT))
    first = last - 1
    while True:
        clause: str = _OPENER.sub("", text[ends[first] : ends[last]].strip(" ,;:—–，；：、"))
        fewest_terms = language.fewest_terms if first else language.fewest_terms - 1
        if last - first == len(ends) - 1 or _is_whole(clause, language, fewest_terms):
            break
        first, last = (first - 1, last) if first else (first, last + 1)
    shorter = (clause[: tail.start()].rstrip(",") for tail in _TAIL.finditer(clause, clause.index(SLOT)))
    return next((cut for cut in shorter if _is_whole(cut, language, language.fewest_terms + 2)), clause)


def _is_whole(clause: str, language: Language, fewest_terms: int) -> bool:
    return len(terms(clause)) >= fewest_terms and not regex.search(language.fragment, clause)


def _reads_alone(clause: str, language: Language) -> bool:
    in_quotation = any(sum(map(part.count, '"“”')) % 2 for part in clause.split(SLOT))
    too_long = len(words(clause)) > language.most_words
    return not (in_quotation or too_long or regex.search(language.unresolved, clause))


def _in_english(clause: str, asking: str) -> str:
    """Such as "in what year was it built", where there is an auxiliary verb to move; else "it opened in what year"."""
    if regex.match(rf"(?i:{FUNCTION_WORD})", clause) and not clause[1].isupper():
        clause = clause[0].lower() + clause[1:]
    if asking.startswith(("in ", "on ")) and clause.startswith(SLOT):
        clause = f"{clause.lstrip(SLOT + ', ')} {SLOT}"
    parts = _INVERTIBLE.fullmatch(clause)
    if not parts or asking.startswith("how many"):
        return clause.replace(SLOT, asking)
    return f"{asking} {parts['verb']} {parts['subject']}{parts['rest']}".strip()


def reworded(text: str) -> str:
    return str(_KNOWN.sub(lambda match: SYNONYMS[match[0]], text))


def draft_by_rules(task: WritingTask, seed: int) -> Draft | None:
    rng = seeded(seed, task.kind, task.passage.text)
    language = language_of(task.before + task.passage.body)
    if task.kind == "comparison":
        return _comparison(task, language)
    if task.kind == "unanswerable":
        return _moved(task, language) or _misdated(task, language, rng)
    in_title = set(terms(title_of(task.passage)))
    options = [gap for gap in cloze_gaps(task.passage.body, language) if not set(terms(gap[1])) <= in_title]
    if task.kind == "paraphrased":
        options = [(reworded(question), answer) for question, answer in options if reworded(question) != question]
    if not options:
        return None
    question, answer = rng.choice(options)
    return Draft(_asked(question, _topic(task, question, answer, language), language), answer)


def _topic(task: WritingTask, question: str, answer: str, language: Language) -> str:
    """The title where the question needs it, and otherwise a phrase of the sentence before.

    People's questions draw on the text around the answer. Without that, a set favours the smallest chunks.
    """
    title, nameless = title_of(task.passage), not _NAMES_SOMETHING.search(question)
    is_subject = bool(title) and fold(title) in fold(task.before)
    if task.kind == "confusable" or _OPENS_WITH_PRONOUN.search(question) or (nameless and is_subject):
        return title
    said = set(terms(f"{question} {answer}"))
    phrases = _TOPIC_PHRASE.findall("".join(sentences(task.before)[-1:])) if language is _ENGLISH else []
    fresh = (reworded(phrase.strip()) for phrase in phrases if not said & set(terms(phrase)))
    return next(fresh, title if nameless or is_subject else "")


def _moved(task: WritingTask, language: Language) -> Draft | None:
    """An unanswerable question: one made from another document, with this document's subject put in."""
    title, discussed = title_of(task.passage), set(terms(task.before + task.passage.body))
    if task.other and title and (other_title := title_of(task.other)):
        for question, _ in cloze_gaps(task.other.body, language):
            if regex.search(rf"(?<!\p{{Latin}}){regex.escape(other_title)}(?!\p{{Latin}})", question):
                return Draft(_asked(question.replace(other_title, title), "", language))
            # A question that is plainly about something else would be answered there, whatever its opening words.
            asked = set(terms(question))
            if not regex.search(r"\p{Lu}", question) and 3 * len(asked & discussed) >= len(asked):
                return Draft(_asked(question, title, language))
    return None


def _misdated(task: WritingTask, language: Language, rng: random.Random) -> Draft | None:
    """An unanswerable question: its year is changed to one that the document does not mention."""
    for question, _ in cloze_gaps(task.passage.body, language):
        years = regex.findall(YEAR, question)
        if len(years) == 1 and regex.search(rf"\b[Ii]n {YEAR}|{YEAR} ?年(?!代)", question):
            earlier = str(int(years[0]) - rng.randint(2, 9))
            return Draft(_asked(question.replace(years[0], earlier), title_of(task.passage), language))
    return None


def _comparison(task: WritingTask, language: Language) -> Draft | None:
    """Only where two documents give a figure in the very same words: otherwise they may not measure one thing."""
    one, other = task.passage, task.other
    if other and _frame(one) == _frame(other) and title_of(one) and title_of(other):
        for label, number in _LABEL.findall(one.body):
            if terms(label) and (winner := _winner(label.strip(), [one, other])):
                wording = language.which_is_earlier if regex.fullmatch(YEAR, number) else language.which_is_larger
                return Draft(wording.format(label=label.strip(), first=title_of(one), second=title_of(other)), winner)
    return None


def _frame(sentence: Passage) -> str:
    return str(regex.sub(NUMBER, "#", sentence.body.replace(title_of(sentence), "")))


def _winner(label: str, passages: Sequence[Passage]) -> str:
    """The title with the earlier year or the larger figure; none unless each passage has one, and they differ."""
    found = [regex.findall(rf"{regex.escape(label)} ?({NUMBER})", passage.body) for passage in passages]
    if any(len(set(numbers)) != 1 for numbers in found) or found[0][0] == found[1][0]:
        return ""
    values = [float(numbers[0].replace(",", "")) for numbers in found]
    pick = min if regex.fullmatch(YEAR, found[0][0]) else max
    return title_of(passages[values.index(pick(values))])


def answer_by_rules(prompt: Prompt) -> str:
    titles = [title_of(passage) for passage in prompt.passages]
    label = regex.search("“(.+)”", prompt.question)
    if label and len(set(titles)) == len(titles) == 2 and all(title and title in prompt.question for title in titles):
        return _winner(label[1], prompt.passages)
    needed = set(words(" ".join([titles[0], *regex.findall(YEAR, prompt.question)])))
    on_subject = tuple(passage for passage in prompt.passages if needed <= set(words(passage.text)))
    (answer,) = best_sentences([Prompt(_TOPIC.sub("", prompt.question), on_subject, prompt.trial)], strict=False)
    return "" if answer.text == ABSTENTION else str(answer.text)


def title_of(passage: Passage) -> str:
    return (passage.header or "").replace("_", " ").strip()


def _asked(question: str, title: str, language: Language) -> str:
    question = led_by_title(question, title, language)
    return question[0].upper() + question[1:] + language.mark


def led_by_title(question: str, title: str, language: Language = _ENGLISH) -> str:
    """The question, led by the title unless it holds it already."""
    return question if fold(title) in fold(question) else language.topic.format(title=title, question=question)
