kind: exploitability
title: How much a best response wins in Kuhn poker
description: >-
  Each agent meets the opponent that wins most from it. Hindsight optimization and ISMCTS take all
  hidden cards to be equally likely, whatever has been bet, and they never mix their moves on purpose.
  So no budget brings them near an equilibrium. CFR+ tends to one.
seed: 0

environment: kuhn_poker
samples: 1024

methods:
  hindsight:
    - {kind: hindsight, num_worlds: 1}
    - {kind: hindsight, num_worlds: 8}
    - {kind: hindsight, num_worlds: 64}
    - {kind: hindsight, num_worlds: 512}
  ismcts:  # one capacity for all, so that they share a compilation
    - {kind: mcts, num_simulations: 4, capacity: 1024}
    - {kind: mcts, num_simulations: 16, capacity: 1024}
    - {kind: mcts, num_simulations: 64, capacity: 1024}
    - {kind: mcts, num_simulations: 512, capacity: 1024}
    - {kind: mcts, num_simulations: 4096, capacity: 1024}
  cfr:
    - {kind: cfr, iterations: 1}
    - {kind: cfr, iterations: 8}
    - {kind: cfr, iterations: 64}
    - {kind: cfr, iterations: 512}
    - {kind: cfr, iterations: 4096}
  random: [random]
