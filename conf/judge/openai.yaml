# Sends the records to OpenAI, with the key in OPENAI_API_KEY. Name the model with judge.model.
backend: llm
base_url: https://api.openai.com/v1
