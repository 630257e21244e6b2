"""Right answers about invented towns, and plain judges of them."""

import random

from judgelab.core.hashing import seeded
from judgelab.graders.base import Record, Verdict
from judgelab.worlds.varn.vocabulary import ENDINGS, FACTS, SYLLABLES


def right_answers(count):
    rng, records = random.Random(0), []
    for index in range(count):
        town = (SYLLABLES[index % len(SYLLABLES)] + ENDINGS[index // len(SYLLABLES)]).title()
        fact = FACTS[("founded", "mayor")[index // 2 % 2]]
        value = fact.values.draw(rng)
        said = fact.answers[0].format(town=town, value=value)
        records.append(Record(fact.questions[0].format(town=town), said, (said,), (value,)))
    return records


def is_right(record):
    return record.references[0] in record.answer


def judge_by(score, noise=0.0, seed=0):
    """A grader that turns the function's verdict over with the chance `noise`."""

    def verdict(record, repeat):
        turned = noise and seeded(seed, repeat, record.answer).random() < noise
        return Verdict(abs(float(score(record)) - turned))

    return lambda records, repeat: [verdict(record, repeat) for record in records]
