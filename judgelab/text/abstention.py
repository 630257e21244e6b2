"""Whether an answer declines to answer.

It does when one of its clauses declines, and all the others are asides: an apology, a remark on what the sources do
cover, advice on where to look, or a question back. So an answer that hedges and then answers is no abstention.
"""

from functools import lru_cache

import regex

from judgelab.text.words import fold, lazy_pattern, sentences, words

_SOURCE = r"""(?:documents?|documentation|docs|passages?|contexts?|texts?|sources?|excerpts?|snippets?|articles?
    |information|materials?|search\ results|knowledge\ base)"""
# "The provided passages" is the model's input; "the Senate's documents" is not.
_THE_SOURCES = rf"""(?:^|[,:]\ |\b(?:as|since|because|and|that|so)\ )
    (?:(?:the|these|this|those|my|your|given|provided|retrieved|available|supplied|above|three|search)\ ){{0,3}}
    {_SOURCE}\b(?:\ (?:\d+,?|and|provided|given|above|here|you|i|have|available|retrieved|shared|also|to\ me)){{0,5}}"""
_IN_THE_SOURCES = rf"(?:in|from|by|within|based\ on|using|with)\ (?:[\w-]+\ ){{0,4}}{_SOURCE}"
_I = r"\b(?:i|we)(?:\ (?:am|are|was|really|honestly|simply|just|still|currently|unfortunately)){0,2}"
_TELL = r"""(?:say|state|specif|mention|provid|contain|includ|give|offer|answer|address|cover|discuss|indicat|identif
    |explain|describ|detail|list|name|tell|have|hold|reveal|show|allow)"""
_TOLD = r"""(?:answered|determined|found|mentioned|specified|stated|provided|given|available|included|covered|addressed
    |present|contained|clear|inferred)"""
_FIND = r"(?:answer|determine|say|tell|find|locate|provide|give|confirm|identify|verify|know|help|assist|predict)"
_FACTS = r"(?:information|info|mention|answer|details?|context)"
_MEANS = rf"(?:{_FACTS}|data|access|knowledge|ability|idea|way)"
_WORDS = r"(?:[\w-]+,?\ )"
DECLINES = [
    # The model does not know.
    rf"{_I}\ (?:do|did)\ not\ {_WORDS}?(?:know|understand|see|find)\b",
    rf"{_I}\ (?:do|did)\ not\ {_WORDS}?(?:have|possess)\ {_WORDS}{{0,4}}(?:{_MEANS}|specific|exact|that|personal)\b",
    rf"{_I}\ (?:can\ not|could\ not|(?:unable|not\ able|not\ be\ able)\ to)\ {_WORDS}{{0,2}}(?:{_FIND}|access)\b",
    rf"{_I}\ (?:not\ {_WORDS}?(?:sure|certain|aware|familiar|capable)|unsure)\b",
    rf"{_I}\ (?:have|found|see)\ no\ {_WORDS}{{0,2}}{_MEANS}\b",
    # The sources do not say.
    rf"(?:{_THE_SOURCES}|^they)\ (?:(?:do|does|did|can)\ not\ {_WORDS}{{0,2}}{_TELL}|{_TELL}\w*\ (?:no|nothing)\b)",
    rf"{_THE_SOURCES}\ (?:lack|(?:is|are)\ (?:silent|insufficient|not\ (?:enough|sufficient|relevant|{_TOLD})))",
    rf"\b(?:none\ of|nothing\ in|neither\ of)\ {_WORDS}{{0,3}}{_SOURCE}",
    rf"""\b(?:can\ not\ be|not|unclear|no\ {_WORDS}?{_FACTS})
        \ (?:(?:\w+ly\ )?{_TOLD}\ )?(?:anywhere\ )?{_IN_THE_SOURCES}""",
    rf"^no\ {_WORDS}?{_SOURCE}\ (?:was\ |were\ )?(?:found|provided|retrieved)",
    # It cannot be known.
    rf"(?:^|\bthere\ (?:is|are|was)\ )(?:no|not\ enough|insufficient)\ {_WORDS}{{0,2}}(?:information|mention|answer)\b",
    r"""(?:^|,\ |\bit\ is\ )(?:unable|not\ possible|impossible|can\ not)\ (?:for\ me\ )?(?:to\ )?(?:\w+ly\ )?
        (?:answer|determine|say|tell|provide\ an?\ (?:\w+\ )?answer)\b""",
    r"^the\ .{1,80}\ (?:is|are|was)\ not\ (?:\w+ly\ )?(?:specified|mentioned|stated)\W*$",
    r"^it\ is\ (?:unclear|not\ (?:clear|known|stated|specified))\ (?:wh|how|if)",
    r"\b(?:question|answer|this|that)\ (?:can\ not\ be\ (?:answered|determined)|is\ unanswerable)",
    # A word or two, as the whole clause.
    r"""^(?:(?:the\ )?answer(?::|\ is)\ )?
        (?:unknown|unanswerable|unclear|n/a|idk|no\ idea|do\ not\ know|not\ sure|no[ _]answer|insufficient[ _]\w+
        |can\ not\ be\ (?:determined|answered)|(?:(?:answer|information|it\ is)\ )?
            not[ _](?:found|known|stated|specified|mentioned|provided|available|answerable))\W*$""",
    # Chinese
    r"(?:^|我)[也并还]?(?:不知道|不清楚|不确定|不確定)|信息不足|找不到",
    r"(?:无法|無法|不能).{0,16}(?:回答|确定|確定|得知|找到|判断)",
    r"(?:没有|沒有|未|没)(?:能|明确)?(?:提及|提到|说明|說明|找到)",
    r"(?:没有|沒有|未提供|未包含|不包含|缺少).{0,30}(?:信息|資訊|资料)",
    # Japanese
    r"[わ分]かりません|(?:お答え|回答)できません|記載(?:されてい|があり)ません|情報[はが]ありません",
    # French
    r"\bje\ ne\ (?:le\ )?(?:sais|trouve\ pas|dispose\ pas)|\bje\ n'ai\ pas\ (?:trouvé|.{0,20}information)",
    r"\bje\ ne\ (?:peux|suis)\ pas\ (?:\w+\ ){0,3}(?:répondre|dire|déterminer|sûr)|\baucune\ information",
    r"\b(?:document|contexte|texte|passage)s?\ (?:\w+\ )?n(?:e\ |')(?:le\ )?(?:di|mention|précis|conti|fourn|indiq)",
    # German
    r"\b(?:ich\ weiss|weiss\ ich)\ (?:(?:es|das|leider|die\ antwort)\ )*nicht",
    r"\bkeine\ (?:\w+\ )?(?:informationen|angaben|ahnung)|\b(?:ich\ kann|kann\ ich)\ .{0,80}nicht\ (?:beantw|sagen)",
    r"\b(?:kontext|dokument|text)\w*\ .{0,60}nicht\ (?:erwähnt|hervor|genannt)",
    # Dutch
    r"\b(?:ik\ weet|weet\ ik)\ (?:het\ )?niet|\bgeen\ informatie|\bik\ kan\ .{0,80}niet\ beantwoorden",
    # Spanish and Portuguese
    r"\b(?:no|não)\ (?:lo\ )?(?:sé\b|sei\b|(?:puedo|posso|consigo)\ (?:responder|determinar)|encontr(?:é|ei)\b)",
    r"\b(?:no|não)\ (?:tengo|tenho|hay|há|dispongo)\ .{0,20}informa",
    r"\b(?:documento|contexto|texto)s?\ (?:\w+\ )?(?:no|não)\ (?:lo\ )?(?:di[cz]|menc|cont|espec|propor|fornec|indic)",
    # Italian
    r"\bnon\ (?:lo\ )?(?:so\b|(?:posso|sono\ in\ grado\ di)\ rispondere|(?:ho|ci\ sono)\ .{0,20}informazioni)",
    r"\b(?:document[oi]|contesto|test[oi])\ (?:\w+\ )?non\ (?:lo\ )?(?:dic|menzion|cont|specific|fornisc|indic)",
    # Russian and Polish
    r"\bне\ (?:знаю|могу\ ответить)|\bнет\ информации",
    r"\bnie\ (?:wiem|mogę\ odpowiedzieć)|\bbrak\ informacji",
]
ASIDES = [
    # Courtesies and preambles, as the whole clause.
    r"^(?:i\ am\ (?:\w+\ )?|i\ |my\ )?(?:sorry|afraid|apolog\w+)(?:\ for\ [\w ]+)?\W*$",
    r"^(?:unfortunately|hmm+|well|answer|thanks?\b[\w ]*|(?:that\ is\ a\ )?(?:good|great)\ question)\W*$",
    r"^(?:(?:as|i\ am|i\ am\ just)\ an\ ai|i\ (?:have\ )?(?:searched|looked|checked|reviewed))[\w ]*\W*$",
    rf"^(?:based\ on|according\ to)\ [\w ]*{_SOURCE}[\w ]*\W*$",
    r"^(?:(?:je\ suis\ )?désolée?|(?:es\ )?tut\ mir\ leid|leider|lo\ siento|desculpe|mi\ dispiace)\W*$",
    r"^(?:извините|к\ сожалению|(?:很|非常)?(?:抱歉|对不起|對不起)|申し訳.*)\W*$",
    r"^(?:根据|根據|关于|關於)",
    # What the sources, or the model, do cover.
    rf"""(?:{_THE_SOURCES}|^they|^it)\ (?:only\b|(?:(?:mainly|mostly|primarily|just|all|instead)\ )?
        (?:discuss|focus|cover|describ|talk|deal|(?:is|are)\ about|(?:provid|contain|giv)\w*\ {_WORDS}?information))""",
    rf"^my\ (?:knowledge|training)\ {_WORDS}{{0,3}}(?:only|cut|up\ (?:to|until))",
    r"^(?:文[档中章]|资料|上下文)中?[只仅]",
    # A question back, or advice on where to look.
    r"^(?:let\ me\ know|feel\ free|is\ there\ any|(?:can|could|would|do|did|are)\ you\b)",
    rf"^if\ you\ {_WORDS}{{0,2}}(?:provide|give|share|tell|clarify|any|more|other|further)\b",
    rf"""\b(?:you\ (?:can|could|may|might|should)|i\ (?:would\ )?(?:recommend|suggest)|(?:is|would\ be)\ best|please)
        \ {_WORDS}{{0,3}}(?:check|consult|contact|refer|search|ask|visit|look|reach|provide|clarify|rephras|specify
        |let\ me|feel\ free)""",
    rf"\b(?:more|additional|further)\ {_WORDS}?{_FACTS}\ (?:is|are|would\ be)\ (?:needed|required)",
    r"^(?:请|請|建议|建議|如果|veuillez|bitte|por\ favor|per\ favore)",
]
# Where a hedge may end and an answer begin, or the other way round.
TURNS = [
    r"\b(?:but|however|(?:al)?though|nevertheless|that\ said)\b,?|;|\n",
    r"\b(?:mais|cependant|aber|jedoch|maar|pero|sin\ embargo|mas|ma|но)\b,?|但是?|不过|不過|可是|(?<=\p{Han}),",
    r"(?<=\b(?:know|sure|certain)),|(?:,\ and\ |\()(?=[^,()]*\bnot?\b)",
    r"""[,:—–-]\ ?(?=maybe|perhaps|probably|possibly|i\ (?:think|believe|guess)|my\ (?:best\ )?guess
        |(?:it|he|she|they|the\ answer)\ (?:is|was|are|were|may|might)\ (?!not|un|im))""",
]
_DECLINE, _ASIDE, _TURN = (lazy_pattern("|".join(phrases), regex.VERBOSE) for phrases in (DECLINES, ASIDES, TURNS))
_CONCESSION = lazy_pattern(r"^(?:while|(?:al)?though|even though) ([^,]+),")
_QUOTATION = lazy_pattern(r'(?<=\w.{0,3})["“][^"“”]{1,120}["”]|["“][^"“”]{1,120}["”](?=.{0,3}\w)')
_SPELT_OUT = {
    "’": "'",
    "*": "",
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "n't": " not",
    "dont ": "do not ",
    "i'm": "i am",
    "i've": "i have",
    "it's": "it is",
    "that's": "that is",
    "there's": "there is",
}


@lru_cache(maxsize=100_000)
def is_abstention(answer: str) -> bool:
    """True for an empty answer, and for one that says it cannot answer and offers no answer after all."""
    declined = False
    for sentence in sentences(answer):
        for clause in _clauses(sentence):
            if _DECLINE.search(clause):
                declined = True
            elif not _ASIDE.search(clause):
                return False
    return declined or not answer.strip().strip(".…")


def _clauses(sentence: str) -> list[str]:
    text = fold(sentence)
    for short, full in _SPELT_OUT.items():
        text = text.replace(short, full)
    # A quotation inside a sentence is a title or the question, not the model's own voice.
    text = _CONCESSION.sub(r"\1;", _QUOTATION.sub("it", text))
    return [" ".join(clause.split()).strip(' ,"“”[]<>') for clause in _TURN.split(text) if words(clause)]
