kind: coevolution
title: Guards against a thief
description: >-
  A thief and a pair of guards evolve against each other, each with the features and controls of
  its own role. Half of each generation's episodes are against earlier champions. In the replays the
  thief is orange, the guards are blue, and a dotted line joins those that see each other.
seed: 0
seeds: 4
generations: 50

environment: heist
agent: {kind: mlp, hidden: [8]}
strategy: {kind: open_es, population_size: 64, step_size: 0.2, learning_rate: 0.1}
episodes: 8
hall_of_fame: 32
test_episodes: 4
