# An example of a pass-or-fail rubric, with examples for the judge. docs/rubrics.md explains each key.
version: 1
criterion: >-
  The answer tells the reader what will happen next, or what they should do next, concretely enough to act on.
examples:
  - question: My parcel arrived damaged. Can I get my money back?
    answer: Yes. Send us a photo by Friday, and the refund will reach your card within five days.
    reason: It says what to send, by when, and when the refund comes.
    verdict: pass
  - question: My parcel arrived damaged. Can I get my money back?
    answer: We are sorry to hear that. Damaged goods qualify for a refund, and we take such cases seriously.
    reason: It confirms the refund, but not how to get it or when.
    verdict: fail
