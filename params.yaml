# Every value that `dvc repro` uses. `judgelab run key=value` overrides one for a run.
format: 1
seed: 0  # of generators and judges

world:
  # With no documents, records or questions file, the study runs on a simulated world whose truth is known.
  # There, each back end also takes `simulated`, which is what `auto` then means.
  name: varn  # varn, orrin or orrin_agents (see conf/world/)
  documents: null  # a folder of .txt, .md, .html and .pdf files, a table, a SQuAD file or a BEIR folder
  records: null  # logged answers to score, in place of all that comes before `judge`
  columns: {}  # ours: theirs, for columns of the records that have other names
  towns: 40  # Varn's size, up to 100000
  seed: 0

questions:
  file: null  # a table of questions; a SQuAD file or a BEIR folder brings its own
  columns: {}
  limit: null  # a random sample of this many questions, or records
  comparisons: false  # Varn: add questions that compare two towns
  write:  # for documents that come with no questions
    backend: auto  # auto (llm or lexical when the generator is, else local), lexical, local or llm
    count: 200
    kinds: [direct, paraphrased, comparison, confusable, unanswerable]
    recipe: checked  # or naive: unchecked, for comparison

index:
  chunk: sentences  # sentences, size, heading or document
  sentences: 2  # in a chunk, when chunking by sentences
  size: 200  # words in a chunk, when chunking by size
  overlap: 30
  header: title  # above each chunk: none, title, or context (a line that generate's endpoint writes)
  embedder: auto  # auto (a local model for the language), a model's name or folder, or llm
  endpoint:  # for embedder: llm; takes the endpoint keys of `generate`
    model: null
    base_url: null

retrieve:
  method: bm25  # bm25, dense, hybrid, none (a closed book), your own file.py:function, or a TREC run's file
  k: 3
  rerank: false  # reorder the best `candidates` with a cross-encoder
  reranker: auto
  candidates: 20
  rewrite: none  # none, hyde or subquestions, by generate's endpoint

generate:
  backend: auto  # auto (local), lexical, local, llm, or none for retrieval alone
  prompt: plain  # plain or strict; for llm, also any conf/prompts/NAME.md
  trials: 1  # answers to each question
  context_limit: null  # words; passages past it are not shown
  reader: auto  # local: an extractive question-answering model
  # llm: nothing is sent anywhere until model and base_url are set.
  model: null
  base_url: null
  api: openai  # openai (also vLLM, llama.cpp and Ollama), azure or anthropic
  api_version: null
  api_key_env: null  # the name of the environment variable that holds the key
  concurrency: 16
  max_tokens: 2048
  temperature: 0.0
  timeout: 120.0
  retries: 8
  price_input: null  # for a million tokens
  price_output: null
  simulator:  # each is a probability
    follows_context: 0.94  # or else answers from memory
    memory: 0.15  # remembers the right value
    abstains: 0.85  # when the context lacks the answer
    confuses: 0.35  # takes the value of a town with a like name
    off_topic: 0.02
    prefers_stale: 0.3  # when shown both the old value and the current one
    paraphrases: 0.3
    filler: 0.2
    extras: 0.04  # adds an unsupported claim
    leak: 0.0  # knows the answer to a published question by heart
    family: plain  # its style: plain or eager
  desk: {accuracy: 0.66, next_step: 0.8, wordiness: 0.1, spells_numbers: 0.0, rewords: 0.0, family: plain}  # Orrin's

# Your own application, in place of index, retrieve and generate.
app:
  target: null  # file.py:function, module:function, or a URL that takes a POST
  version: null  # unset, it is called afresh on every run
  fields: {question: question, answer: answer, contexts: contexts, text: text, doc_id: doc_id, date: date}
  headers_env: {}  # header: the name of the environment variable that holds its value
  concurrency: null  # unset: 1 for a function, 8 for a URL
  timeout: 120.0
  retries: 4

judge:
  backend: auto  # auto (local), lexical, local, llm or custom
  metrics: [auto]  # auto is the usual ones; add others, or any conf/rubrics/NAME.yaml, by name
  methods:  # auto is the back end's own
    context_relevance: auto  # words, embedding, cross_encoder or llm
    groundedness: auto  # overlap, lexical, nli, local or llm
    answer_relevance: auto  # words, embedding, cross_encoder, llm or questions
    correctness: auto  # rules or llm
    context_agreement: auto  # local or llm
  repeats: 1  # the majority decides
  jury: []  # several judges, each as overrides of this section: [{model: a}, {model: b}, {backend: local}]
  strip_style: false  # hide Markdown and claims of authority from the judge
  fact_weights: equal  # in factuality: equal, or on_topic for more weight on claims that take up the question
  facts_wanted: 10  # the K of factual_f1
  grounding:
    over_evidence: max  # max or noisy_or
    over_claims: min  # mean, min or product
    model: auto  # any NLI model or cross-encoder
    fitted: null  # conf/fitted/NAME.yaml, from `judgelab fit`
  relevance:
    cross_encoder: auto
    embedder: auto
  # llm: nothing is sent anywhere until model and base_url are set.
  model: null
  base_url: null
  api: openai
  api_version: null
  api_key_env: null
  concurrency: 16
  max_tokens: 2048
  temperature: 0.0
  timeout: 120.0
  retries: 8
  price_input: null
  price_output: null
  claims_by: code  # code, or model for one more call per record
  window_chars: 12000  # more context than this is judged in several calls
  custom:  # your own judge: file.py:function, or a URL that takes a POST
    target: null
    version: null
    scale: [0.0, 1.0]  # its worst and its best score
    headers_env: {}
    concurrency: null
    timeout: 120.0
    retries: 4
  simulator:  # on a scale where a clear pass is 1 and a clear failure -1
    noise: 0.45
    leniency: 0.6  # to a like topic or a like name
    position: 0.3  # for the first of two answers
    length: 0.05  # for each further sentence
    format: 0.1
    authority: 0.2
    own_family: 0.2
    family: eager
    desk: {reference: false, checks_sums: 0.0, criteria: each, scale: binary}  # how Orrin's judge is asked

# The judge also compares the systems' answers in pairs.
arena:
  pairs: none  # none, all or baseline
  budget: null  # battles in all
  order: both  # both (disagreement is a tie), average or random
  criterion: The answer is true, and gives what the question asks for.
  style: true  # also rate with length and Markdown held equal
  metrics: [correctness, triad, answer_relevance]  # with no language model, the first that applies decides
  margin: 0.25
  judge: {target: null, version: null, headers_env: {}, concurrency: null, timeout: 120.0, retries: 4}  # your own

labels:
  file: data/labels.jsonl  # from `judgelab label`
  sample: data/sample.csv  # from `judgelab sample`
  columns: {}  # metric: column, for labels that the records already hold, such as {groundedness: human}
  simulator: {count: 80, annotators: 3, flip: 0.05}  # on a world with no labels: rows per system, annotators, error rate

metrics:
  primary: auto  # what "best" means: correctness, or without references the whole triad
  baseline: null  # unset: the variant that changes nothing, or else the first
  split: auto  # auto (dev when there are variants to choose among, else all), dev, held_out or all
  slices: [slice]  # columns of the questions to break results down by
  track: [recall, groundedness]  # written to metrics.json beside the primary metric; or all
  length_slopes: {}  # metric: the slope from `judgelab probe`, to also give its mean at equal length
  max_unscored: 0.05  # a larger share ends the run with exit status 3
  contamination:  # whether a model has seen the questions
    public: null  # the column of the questions that marks those which were published
    dated: null  # or a column of dates, with
    cutoff: null  # the end of the models' training data
    reference: []  # variants known to be clean
    canaries: []  # strings that only a leak could put in an answer

report:
  title: null
  examples: 600  # records in the failure explorer

# A run stops cleanly when it has spent this much. Calls to your own application or judge count too.
budget:
  calls: null
  cost: null

# Ray, for work beyond one machine. It changes no result.
cluster:
  shard: false  # run the rows of local models (embedding, judging, the reader) as Ray tasks
  address: null  # a running cluster's host:port, or auto; unset, Ray is started for the run

# The systems to compare. Each overrides seed, index, retrieve, generate, app or judge.
variants:
  baseline: {}
  hybrid_strict:
    retrieve: {method: hybrid}
    generate: {prompt: strict}
  broken_retrieval:
    index: {header: none}
  unfaithful:
    generate:
      simulator: {follows_context: 0.45, extras: 0.3}
  off_topic:
    generate:
      simulator: {off_topic: 0.4}
  never_abstains:
    generate:
      simulator: {abstains: 0.0}
