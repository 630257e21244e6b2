"""The triad in each peer, by its leanest documented way. `judge` returns three scores a record."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

MODEL, KEY = "gpt-4o-mini", "mock"  # a model that each peer knows to take JSON schemas
CONCURRENCY = 64


def warmed_up(judge, data):
    judge(data["warm_up"])
    return {"triad": lambda: judge(data["records"])}


async def _limited(jobs):
    slots = asyncio.Semaphore(CONCURRENCY)

    async def run(job):
        async with slots:
            return await job

    return await asyncio.gather(*map(run, jobs))


def ragas(data):
    from openai import AsyncOpenAI, DefaultAioHttpClient
    from ragas.embeddings import OpenAIEmbeddings
    from ragas.llms import llm_factory
    from ragas.metrics.collections import AnswerRelevancy, ContextRelevance, Faithfulness

    async def judge(records):
        async with AsyncOpenAI(base_url=data["url"], api_key=KEY, http_client=DefaultAioHttpClient()) as client:
            llm = llm_factory(MODEL, client=client)
            answers = AnswerRelevancy(llm, OpenAIEmbeddings(client))
            grounding, relevance = Faithfulness(llm), ContextRelevance(llm)
            # The longest chains of calls go first, so that the run does not end on a few of them.
            jobs = [answers.ascore(question, answer) for question, answer, _ in records]
            jobs += [grounding.ascore(*record) for record in records]
            jobs += [relevance.ascore(question, contexts) for question, _, contexts in records]
            return [result.value for result in await _limited(jobs)]

    return warmed_up(lambda records: asyncio.run(judge(records)), data)


def deepeval(data):
    from deepeval.metrics import AnswerRelevancyMetric, ContextualRelevancyMetric, FaithfulnessMetric
    from deepeval.models import OpenAIModel
    from deepeval.test_case import LLMTestCase
    from openai import DefaultAioHttpClient

    async def judge(records):
        cases = [
            LLMTestCase(input=asked, actual_output=said, retrieval_context=shown) for asked, said, shown in records
        ]
        async with DefaultAioHttpClient() as shared:  # without it, each call makes a client and an SSL context
            model = OpenAIModel(MODEL, api_key=KEY, base_url=data["url"], async_http_client=shared)
            return await _limited(
                metric(model=model, include_reason=False).a_measure(case, _show_indicator=False)
                for metric in (FaithfulnessMetric, AnswerRelevancyMetric, ContextualRelevancyMetric)
                for case in cases
            )

    return warmed_up(lambda records: asyncio.run(judge(records)), data)


def trulens(data):
    from trulens.core.feedback.feedback import GroundednessConfigs
    from trulens.providers.openai import OpenAI

    provider = OpenAI(model_engine=MODEL, base_url=data["url"], api_key=KEY, rpm=10**7)
    # Its default splitter downloads NLTK's data. One call to split stands in for its default call to filter.
    splitting = GroundednessConfigs(use_sent_tokenize=False, filter_trivial_statements=False)

    def groundedness(_, answer, contexts):
        source = "\n".join(contexts)
        return provider.groundedness_measure_with_cot_reasons(source, answer, groundedness_configs=splitting)[0]

    def context_relevance(question, _, contexts):
        return fmean(provider.context_relevance(question, context) for context in contexts)

    def answer_relevance(question, answer, _):
        return provider.relevance(question, answer)

    def judge(records):
        with ThreadPoolExecutor(CONCURRENCY) as pool:
            metrics = (context_relevance, groundedness, answer_relevance)
            jobs = [pool.submit(metric, *record) for metric in metrics for record in records]
        return [job.result() for job in jobs]

    return warmed_up(judge, data)


def inspect(data):
    """It has no triad, so three model-graded scorers with one-line rubrics stand for one."""
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput
    from inspect_ai.scorer import model_graded_qa, value_to_float
    from inspect_ai.solver import solver

    templates = (
        "Do the contexts bear on the question?\n{question}\n{contexts}\n{instructions}",
        "Do the contexts support the answer?\n{contexts}\n{answer}\n{instructions}",
        "Does the answer address the question?\n{question}\n{answer}\n{instructions}",
    )

    @solver
    def logged_answer():
        async def solve(state, generate):
            state.output = ModelOutput.from_content(MODEL, state.metadata["logged"])
            return state

        return solve

    def judge(records):
        samples = [
            Sample(asked, metadata={"logged": said, "contexts": "\n".join(shown)}) for asked, said, shown in records
        ]
        task = inspect_ai.Task(samples, solver=logged_answer(), scorer=list(map(model_graded_qa, templates)))
        (log,) = inspect_ai.eval(
            task,
            model=f"openai/{MODEL}",
            model_base_url=data["url"],
            model_args={"api_key": KEY, "responses_api": False},
            max_connections=CONCURRENCY,
            display="none",
            log_samples=False,
            log_realtime=False,
        )
        if log.error:
            raise RuntimeError(log.error.traceback)
        return [value_to_float()(score.value) for scorer in log.reductions for score in scorer.samples]

    return warmed_up(judge, data)
