"""Common words and others that mean the same, for paraphrasing without a model."""

import regex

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
_KNOWN = regex.compile(rf"(?<![\p{{Latin}}-]|\ban? |\b[Hh]ow )(?:{'|'.join(SYNONYMS)})(?![\p{{Latin}}-])")


def reworded(text: str) -> str:
    return str(_KNOWN.sub(lambda match: SYNONYMS[match[0]], text))
