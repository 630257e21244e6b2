"""What the mock endpoint says. Its verdicts follow word overlap, so that a test can know the right score."""

import re
import zlib

from judgelab.core.hashing import seeded
from judgelab.text.words import sentences, terms

_BLOCK = re.compile(r'^<(\w+)-(\w+)(?: id="(\d+)")?[^\n]*>\n(.*?)\n</\1-\2>$', re.DOTALL | re.MULTILINE)
_QUESTION_LINE = re.compile(r"^\W*question\W+(.+)", re.IGNORECASE | re.MULTILINE)


def blocks(prompt, name):
    """The texts that a judge's prompt fences under this name."""
    return [text for tag, _, _, text in _BLOCK.findall(prompt) if tag == name]


def overlap(text, source):
    """The share of the text's terms that the source has."""
    wanted = set(terms(text))
    return len(wanted & set(terms(source))) / max(len(wanted), 1)


def answer(prompt):
    """The sentence of the prompt that shares most with its last question."""
    statements = [sentence for line in prompt.splitlines() for sentence in sentences(line)]
    asked = [sentence for sentence in statements if sentence.endswith(("?", "？"))] or _QUESTION_LINE.findall(prompt)
    others = [sentence for sentence in statements if not asked or asked[-1] not in sentence]
    return max(others, key=lambda sentence: overlap(asked[-1], sentence)) if asked and others else "I do not know."


def certain(token):
    return {"token": token, "logprob": 0.0, "top_logprobs": [{"token": token, "logprob": 0.0}]}


def embedding(text):
    vector = [0.0] * 256
    for term in terms(text):
        vector[zlib.crc32(term.encode()) % len(vector)] += 2.0
    return vector


def fill(schema, prompt):
    """A value that fits the schema: a judgement if it is one of judgelab's own, else a draw that the prompt fixes."""
    properties = schema["properties"]
    question, reply, contexts = (blocks(prompt, name) for name in ("question", "answer", "context"))
    if "entry" in schema.get("$defs", {}):
        claims = blocks(prompt, "claim")
        entries = [_support(claim, contexts) for claim in claims] or [_grade(question[0], text) for text in contexts]
        return dict(zip(properties, entries, strict=True))
    if reply and list(properties) == ["reason", "verdict"]:
        share = max(overlap(wanted, reply[0]) for wanted in blocks(prompt, "reference") or question or reply)
        levels = [choice for choice in properties["verdict"]["enum"] if choice != "unknown"]
        return {"reason": f"The overlap is {share:.2f}.", "verdict": levels[int(share * (len(levels) - 1) + 0.5)]}
    if reply and list(properties) == ["claims"]:
        return {"claims": [{"quote": sentence, "claim": sentence} for sentence in sentences(reply[0])]}
    if reply and next(iter(properties)) == "question_1":
        return dict.fromkeys(properties, f"Is it so that {reply[0]}?")
    return _draw(schema, prompt, seeded(prompt))


def _support(claim, contexts):
    evidence = max((s for text in contexts for s in sentences(text)), key=lambda sentence: overlap(claim, sentence))
    verdict = "supported" if overlap(claim, " ".join(contexts)) == 1 else "unsupported"
    return {"evidence": evidence, "reason": "By its words.", "verdict": verdict}


def _grade(question, context):
    return {"reason": "By its words.", "verdict": str(int(3 * overlap(question, context) + 0.5))}


def _draw(schema, prompt, generator):
    if "enum" in schema:
        return generator.choice([choice for choice in schema["enum"] if choice != "unknown"])
    if schema["type"] == "object":
        return {name: _draw(inner, prompt, generator) for name, inner in schema["properties"].items()}
    if schema["type"] == "array":
        return [_draw(schema["items"], prompt, generator) for _ in range(2)]
    if schema["type"] == "string":
        return generator.choice(sentences(prompt) or ["Nothing."])
    return generator.choice([False, True] if schema["type"] == "boolean" else [0, 1])
