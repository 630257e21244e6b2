import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgelab.text.abstention import is_abstention

ABSTENTIONS = """
I don't know: the documents do not say.
I don’t know.
"I do not know."
**I don't know**
Unknown
N/A
NO_ANSWER
Answer: not mentioned.
Unable to answer based on given passages.
I'm sorry, but I couldn't find any information about the mayor.
Sorry, I can't help with that.
I'm afraid I don't have that information.
I apologize, but there isn't enough information to answer.
As an AI language model, I do not have access to real-time data. Please check the town's website.
The provided context does not mention who the mayor is.
The context provided doesn't contain the answer. It only discusses the river.
The passages describe the river, but they do not say who the mayor is.
While the documents discuss Eskholm, they do not name its mayor.
Based on the provided documents, it is not possible to determine the mayor.
Based on the context, the answer cannot be determined.
That information is not available in the provided text.
The mayor's name is not mentioned in the passage.
The date is not specified.
There is no mention of a mayor in the context.
None of the retrieved documents address this question.
No relevant documents were found.
I'm not sure. Could you tell me which town you mean?
It is unclear who the mayor is.
I cannot answer this question without more context.
I don't have enough information to answer that. If you provide more context, I would be happy to help.
My knowledge is current only up to 2021. I am not capable of predicting elections.
我不知道。
抱歉，根据提供的文档，无法回答这个问题。
文中没有提到市长是谁。
Je ne sais pas.
Désolé, le contexte ne mentionne pas le maire.
Das weiß ich leider nicht.
Dazu liegen mir keine Informationen vor.
Lo siento, no tengo suficiente información.
No lo sé.
Non lo so.
Não sei.
Ik weet het niet.
Я не знаю.
わかりません。
""".strip().splitlines()

ANSWERS = """
Ida Brenn
No.
None
No, it is not on the river.
Calpurnia does not have a son.
You do not have to pay.
I'm not sure, but I think it is Ida Brenn.
I don't know, maybe 1655.
I'm not certain, Ida Brenn?
I don't know the exact date; it was around 1655.
I don't know the exact day, but it was in 1655.
I cannot be sure. The mayor is probably Ida Brenn.
The documents do not give the date. However, passage 2 says that it was founded in the 17th century.
Although the context does not say so directly, the mayor is Ida Brenn.
The mayor is Ida Brenn, and the documents do not say more.
Ida Brenn (her age is not mentioned in the context).
Ida Brenn is the mayor. The documents do not say since when.
As an AI language model, I do not have opinions. However, the mayor is Ida Brenn.
I don't have access to live data. However, if you are referring to the 2017 film, it was Dan Stevens.
I don't have the manual. Please restart the router and hold the button for ten seconds.
The song "I Don't Know" is by Ozzy Osbourne.
The Tomb of the Unknown Soldier
The Senate's documents do not contain signatures.
Personal information is not shared with third parties.
Refunds are not available.
Please contact the town hall.
The documents discuss the river.
北京不是最大的城市。
我不确定，但可能是张伟。
他不知道这件事。
市长是张伟，文中没有提到他的年龄。
Je ne sais pas exactement, mais c'est sans doute Ida Brenn.
Es ist nicht Ida Brenn.
""".strip().splitlines()


@pytest.mark.parametrize("answer", [*ABSTENTIONS, "", " \n", "..."])
def test_abstentions(answer):
    assert is_abstention(answer)


@pytest.mark.parametrize("answer", [*ANSWERS, "0", "π", "+"])
def test_answers(answer):
    assert not is_abstention(answer)


@given(st.sampled_from(ABSTENTIONS), st.booleans())
def test_an_answer_beside_any_abstention_is_an_answer(abstention, first):
    parts = ["The mayor is Ida Brenn.", abstention]
    assert not is_abstention("\n\n".join(parts if first else parts[::-1]))
