# Success at Orrin's desk: both criteria must pass. For partial credit, add `combine: weighted`.
version: 1
checks:
  - {name: key fact, number: reference, pick: last}
  - name: next step
    require_any: [next bill, what you owe, statement arrives, contact support, give us a ring, send in the form]
