# @package _global_
# One model was trained on the public questions. Another is merely stronger. Retrieval hides most of the leak.
world: {towns: 100}
generate:
  simulator: {abstains: 0.0}
metrics:
  contamination:
    public: public
    reference: [clean, clean_closed_book]
variants:
  clean: {}
  leaked: {generate: {simulator: {leak: 0.8}}}
  stronger: {generate: {simulator: {memory: 0.5}}}
  clean_closed_book: {retrieve: {method: none}}
  leaked_closed_book: {retrieve: {method: none}, generate: {simulator: {leak: 0.8}}}
  stronger_closed_book: {retrieve: {method: none}, generate: {simulator: {memory: 0.5}}}
