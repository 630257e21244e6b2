"""Whether an answer declines to answer.

It does when one of its clauses declines, and all the others are asides: an apology, a remark on what the sources do
cover, advice on where to look, or a question back. So an answer that hedges and then answers is no abstention.
"""

from functools import lru_cache

import regex

from judgelab.text import fold, sentences, words

_SOURCE = r"""(?:documents?|documentation|docs|passages?|contexts?|texts?|sources?|excerpts?|snippets?|articles?
    |information|materials?|search\ results|knowledge\ base)"""
# "The provided passages" is the model's input; "the Senate's documents" is not.
_SOURCES = rf"""(?:^|[,:]\ |\b(?:as|since|because|and|that|so)\ )
    (?:(?:the|these|this|those|my|your|given|provided|retrieved|available|supplied|above|three|search)\ ){{0,3}}
    {_SOURCE}\b(?:\ (?:\d+,?|and|provided|given|above|here|you|i|have|available|retrieved|shared|also|to\ me)){{0,5}}"""
_TELL = r"""(?:say|state|specif|mention|provid|contain|includ|give|offer|answer|address|cover|discuss|indicat|identif
    |explain|describ|detail|list|name|tell|have|hold|reveal|show|allow)"""
_FIND = (
    r"(?:answer|determine|say|tell|find|locate|provide|give|confirm|identify|verify|know|help|assist|access|predict)"
)
_FACTS = r"(?:information|info|mention|answer|details?|context)"
_IN_SOURCES = rf"(?:in|from|by|within|based\ on|using|with)\ (?:[\w-]+\ ){{0,4}}{_SOURCE}"

_DECLINES = regex.compile(
    rf"""
    \b(?:i|we)(?:\ (?:am|are|was|really|honestly|simply|just|still|currently|unfortunately)){{0,2}}
        \ (?:(?:do|did)\ not\ (?:\w+\ )?(?:know|understand|see|find|(?:have|possess)\ (?:[\w-]+,?\ ){{0,4}}
                (?:{_FACTS}|data|access|knowledge|ability|idea|way|specific|exact|that|enough|personal))
            |(?:can\ not|could\ not|(?:unable|not\ able|not\ be\ able)\ to)\ (?:\w+\ ){{0,2}}{_FIND}
            |(?:not\ (?:\w+\ )?(?:sure|certain|aware|familiar|capable)|unsure)
            |(?:have|found|see)\ no\ (?:\w+\ ){{0,2}}(?:{_FACTS}|data|idea|way|knowledge|access))\b
    | (?:{_SOURCES}|^they)\ (?:(?:do|does|did|can)\ not\ (?:\w+\ ){{0,2}}{_TELL}|{_TELL}\w*\ (?:no|nothing)\b
        |(?:is|are)\ (?:silent|insufficient|not\ (?:enough|sufficient|available|provided|relevant))|lacks?\b)
    | \b(?:none\ of|nothing\ in|neither\ of)\ (?:\w+\ ){{0,3}}{_SOURCE}
    | (?:^|\bthere\ (?:is|are|was)\ )(?:no|not\ enough|insufficient)\ (?:\w+\ ){{0,2}}(?:information|mention|answer)\b
    | (?:^|,\ |\bit\ is\ )(?:unable|not\ possible|impossible|can\ not)\ (?:for\ me\ )?(?:to\ )?(?:\w+ly\ )?
        (?:answer|determine|say|tell|provide\ an?\ (?:\w+\ )?answer)\b
    | \b(?:can\ not\ be|not|unclear|no\ (?:\w+\ )?{_FACTS})
        \ (?:(?:\w+ly\ )?(?:answered|determined|found|mentioned|specified|stated|provided|given|available|included
            |covered|addressed|present|contained|clear|inferred)\ )?(?:anywhere\ )?{_IN_SOURCES}
    | ^the\ .{{1,80}}\ (?:is|are|was)\ not\ (?:\w+ly\ )?(?:specified|mentioned|stated)\W*$
    | ^it\ is\ (?:unclear|not\ (?:clear|known|stated|specified))\ (?:wh|how|if)
    | ^no\ (?:\w+\ )?{_SOURCE}\ (?:was\ |were\ )?(?:found|provided|retrieved)
    | \b(?:question|answer|this|that)\ (?:can\ not\ be\ (?:answered|determined)|is\ unanswerable)
    | ^(?:(?:the\ )?answer(?::|\ is)\ )?(?:unknown|unanswerable|unclear|n/a|idk|no\ idea|do\ not\ know|not\ sure
        |no[ _]answer|insufficient[ _]\w+|can\ not\ be\ (?:determined|answered)
        |(?:(?:answer|information|it\ is)\ )?not[ _](?:found|known|stated|specified|mentioned|provided|available|answerable))\W*$
    # Chinese and Japanese
    | (?:^|我)(?:也|并|还)?(?:不知道|不清楚|不确定|不確定)|(?:无法|無法|不能).{{0,16}}(?:回答|确定|確定|得知|找到|判断)
    | (?:没有|沒有|未|没)(?:能|明确)?(?:提及|提到|说明|說明|找到)|(?:没有|沒有|未提供|未包含|不包含|缺少).{{0,30}}(?:信息|資訊|资料)
    | 信息不足|找不到|わかりません|分かりません|(?:お答え|回答)できません|記載(?:されていません|がありません)|情報[はが]ありません
    # French
    | \bje\ ne\ (?:le\ )?(?:sais|(?:peux|suis)\ pas\ (?:\w+\ ){{0,3}}(?:répondre|dire|déterminer|sûre?)|trouve\ pas|dispose\ pas)
    | \bje\ n'ai\ pas\ (?:trouvé|.{{0,20}}information)|\baucune\ information
    | \b(?:documents?|contexte|textes?|passages?)\ (?:\w+\ )?n(?:e\ |')(?:le\ )?(?:di|mention|précis|conti|fourni|indiqu|perm)
    # German and Dutch
    | \b(?:ich\ weiss|weiss\ ich)\ (?:(?:es|das|leider|die\ antwort)\ )*nicht|\bkeine\ (?:\w+\ )?(?:informationen|angaben|ahnung)
    | \b(?:ich\ kann|kann\ ich)\ .{{0,80}}nicht\ (?:beantworten|sagen)|\b(?:kontext|dokument|text)\w*\ .{{0,60}}nicht\ (?:erwähnt|hervor|genannt)
    | \b(?:ik\ weet|weet\ ik)\ (?:het\ )?niet|\bgeen\ informatie|\bik\ kan\ .{{0,80}}niet\ beantwoorden
    # Spanish, Portuguese and Italian
    | \b(?:no|não)\ (?:lo\ )?(?:sé|sei|(?:puedo|posso|consigo)\ (?:responder|determinar)|encontr[ée]i?|(?:tengo|tenho|hay|há|dispongo)\ .{{0,20}}informa)
    | \b(?:documentos?|contexto|textos?)\ (?:\w+\ )?(?:no|não)\ (?:lo\ )?(?:di[cz]|menciona|cont|especifica|proporciona|fornece|indica)
    | \bnon\ (?:lo\ )?(?:so\b|(?:posso|sono\ in\ grado\ di)\ rispondere|(?:ho|ci\ sono)\ .{{0,20}}informazioni)
    | \b(?:document[oi]|contesto|test[oi])\ (?:\w+\ )?non\ (?:lo\ )?(?:dic|menzion|cont|specific|fornisc|indic)
    # Russian and Polish
    | \bне\ (?:знаю|могу\ ответить)|\bнет\ информации|\bnie\ (?:wiem|mogę\ odpowiedzieć)|\bbrak\ informacji
    """,
    regex.VERBOSE,
)

_ASIDE = regex.compile(
    rf"""
    ^(?:(?:i\ am\ (?:\w+\ )?|i\ |my\ )?(?:sorry|afraid|apolog\w+)(?:\ for\ [\w ]+)?|unfortunately|hmm+|well|answer
        |as\ an\ ai[\w ]*|i\ am\ (?:just\ )?an\ ai[\w ]*|thanks?\b[\w ]*|(?:that\ is\ a\ )?(?:good|great)\ question
        |(?:based\ on|according\ to)\ [\w ]*{_SOURCE}[\w ]*|i\ (?:have\ )?(?:searched|looked|checked|reviewed)[\w ]*
        |(?:je\ suis\ )?désolée?|(?:es\ )?tut\ mir\ leid|leider|lo\ siento|desculpe|mi\ dispiace|извините|к\ сожалению
        |(?:很|非常)?(?:抱歉|对不起|對不起)|申し訳.*)\W*$
    | (?:{_SOURCES}|^they|^it)\ (?:(?:only|mainly|mostly|primarily|just|all|instead)\ )?
        (?:discuss|focus|cover|describ|talk|deal|(?:is|are)\ about|(?:provid|contain|giv)\w*\ (?:\w+\ )?information)
    | (?:{_SOURCES}|^they|^it)\ only\b
    | ^my\ (?:knowledge|training)\ (?:\w+\ ){{0,3}}(?:only|cut|up\ (?:to|until))
    | ^(?:if\ you\ (?:\w+\ ){{0,2}}(?:provide|give|share|tell|clarify|any|more|other|further)\b|let\ me\ know|feel\ free|is\ there\ any|(?:can|could|would|do|did|are)\ you\b)
    | \b(?:you\ (?:can|could|may|might|should)|i\ (?:would\ )?(?:recommend|suggest)|it\ (?:is|would\ be)\ best|please)
        \ (?:\w+\ ){{0,3}}(?:check|consult|contact|refer|search|ask|visit|look|reach|provide|clarify|rephras|specify|let\ me|feel\ free)
    | \b(?:more|additional|further)\ (?:\w+\ )?{_FACTS}\ (?:is|are|would\ be)\ (?:needed|required)
    | ^(?:文[档中章]|资料|上下文)中?[只仅]|^(?:请|請|建议|建議|如果|根据|根據|关于|關於|veuillez|bitte|por\ favor|per\ favore)
    """,
    regex.VERBOSE,
)

# Where a hedge ends and an answer may begin.
_TURN = regex.compile(
    r"""\b(?:but|however|(?:al)?though|nevertheless|that\ said|mais|cependant|aber|jedoch|maar|pero|sin\ embargo|mas|ma|но)\b,?
    | ;|但是?|不过|不過|可是|\n|(?<=\p{Han}),|(?<=\b(?:know|sure|certain)),
    | (?:,\ and\ |\()(?=[^,()]*\bnot?\b)
    | [,:—–-]\ ?(?=maybe|perhaps|probably|possibly|(?:it|he|she|they)\ (?:is|was|are|were|may|might)\ (?!not|un|im)
        |i\ (?:think|believe|guess)|my\ (?:best\ )?guess|the\ answer\ is\ (?!not))
    """,
    regex.VERBOSE,
)
_CONCESSION = regex.compile(r"^(?:while|(?:al)?though|even though) ([^,]+),")
_QUOTED = regex.compile(r'(?<=\w.{0,3})["“][^"“”]{1,120}["”]|["“][^"“”]{1,120}["”](?=.{0,3}\w)')
_CONTRACTIONS = {"’": "'", "*": "", "can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not"} | {
    "i'm": "i am",
    "it's": "it is",
    "there's": "there is",
    "that's": "that is",
    "i've": "i have",
    "dont ": "do not ",
}


@lru_cache(maxsize=4096)
def is_abstention(answer: str) -> bool:
    """True for an empty answer, and for one that says it cannot answer and offers no answer after all."""
    declined = False
    for sentence in sentences(answer):
        for clause in _clauses(sentence):
            if _DECLINES.search(clause):
                declined = True
            elif not _ASIDE.search(clause):
                return False
    return declined or not answer.strip(" \t\r\n.…")


def _clauses(sentence: str) -> list[str]:
    text = fold(sentence)
    for short, full in _CONTRACTIONS.items():
        text = text.replace(short, full)
    # A quotation inside a sentence is a title or the question, not the model's own voice.
    text = _CONCESSION.sub(r"\1;", _QUOTED.sub("it", text))
    return [" ".join(clause.split()).strip(' ,"“”[]<>') for clause in _TURN.split(text) if words(clause)]
