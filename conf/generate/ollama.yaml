# A model served by Ollama on this machine. Name it with generate.model.
backend: llm
base_url: http://localhost:11434/v1
concurrency: 4
