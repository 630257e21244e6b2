# A first try at grading Orrin's replies. It fails good replies that spell out the number or reword the next step.
version: 1
checks:
  - {name: key fact, number: reference, pick: last}
  - {name: in digits, pattern: '\d+ (dollar|day|month)'}
  - {name: next step, require_any: [next bill, contact support]}
