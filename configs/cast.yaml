kind: evolution
title: A cast of guards
description: >-
  MAP-Elites finds the best guards of each style against one thief: from sentries to runners (pace),
  and from those that hold the middle to those that keep to the edge (roaming). In the replays the
  thief is orange, the guards are blue, and a dotted line joins those that see each other.
seed: 0
generations: 200

environment: heist
role: guard
opponent: {kind: fuzzy, module: heist/thief.yaml}
agent: {kind: mlp, hidden: [8]}
strategy:
  kind: map_elites
  descriptors: {pace: [0.1, 1], roaming: [0.2, 0.9]}
  grid: 8
  population_size: 96
  least_fitness: -12
  initial_spread: 0.1
  step_size: 0.2
  line_step: 0.6
episodes: 4
