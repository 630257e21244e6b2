# Sends the records to Anthropic, with the key in ANTHROPIC_API_KEY. Name the model with judge.model.
backend: llm
api: anthropic
base_url: https://api.anthropic.com
