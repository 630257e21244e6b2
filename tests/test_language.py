import pytest

from judgelab.text.language import is_english


@pytest.mark.parametrize(
    "text",
    [
        "",
        "1655",
        "Ida Brenn",
        "From Los Angeles to Las Vegas",
        "Los Angeles, Las Vegas, El Paso",
        "Vincent van Gogh painted the café in Arles.",
        "The town's name is written 临川 in Chinese, and it is older than the port.",
    ],
)
def test_english(text):
    assert is_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "镇长是林晚。",
        "Мэр города — Ида Бренн.",
        "Qui est le maire d'Eskholm ?",
        "Wer ist Bürgermeisterin in Eskholm?",
        "¿Quién es la alcaldesa?",
        "Wie is de burgemeester van Eskholm?",
        "Město bylo založeno v roce 1655.",
        "Thị trưởng là ai?",
    ],
)
def test_other_languages(text):
    assert not is_english(text)
