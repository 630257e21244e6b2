# @package _global_
# A simulated support desk with four assistants. Its judge does not check sums, so the audit has something to find.
world: {name: orrin}
variants:
  alder: {}
  birch:
    generate.desk: {accuracy: 0.73, next_step: 0.85, wordiness: 0.3, spells_numbers: 0.3, rewords: 0.1}
  cedar:
    generate.desk: {accuracy: 0.5, next_step: 0.9, wordiness: 0.8, rewords: 0.2, family: eager}
  dune:
    generate.desk: {accuracy: 0.85, next_step: 0.9, wordiness: 0.2, spells_numbers: 0.2, rewords: 0.5}
