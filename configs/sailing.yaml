kind: planning
title: Planning a course in a shifting wind
description: >-
  Value iteration gives each move's true cost. Every planner values its leaves by the truth, blurred
  by up to 10%, and must look ahead to make up for the blur. Flat Monte-Carlo looks one move ahead, and
  stalls. Sparse sampling grows the same tree under every move, and tries all moves on the same
  winds. UCT grows its tree where the course looks best.
seed: 0

environment: {kind: sailing, size: 10}
num_states: 500
leaf_error: 0.1

methods:
  flat_monte_carlo:
    - {kind: flat_monte_carlo, num_simulations: 8}
    - {kind: flat_monte_carlo, num_simulations: 64}
    - {kind: flat_monte_carlo, num_simulations: 1024}
    - {kind: flat_monte_carlo, num_simulations: 32768}
  sparse_sampling:
    - {kind: sparse_sampling, width: 1, depth: 1}
    - {kind: sparse_sampling, width: 2, depth: 2}
    - {kind: sparse_sampling, width: 4, depth: 2}
    - {kind: sparse_sampling, width: 12, depth: 2}
    - {kind: sparse_sampling, width: 8, depth: 3}
  uct:  # one capacity for all, so that they share a compilation
    - {kind: mcts, num_simulations: 16, capacity: 8192, tree_policy: {exploration: 10}}
    - {kind: mcts, num_simulations: 64, capacity: 8192, tree_policy: {exploration: 10}}
    - {kind: mcts, num_simulations: 256, capacity: 8192, tree_policy: {exploration: 10}}
    - {kind: mcts, num_simulations: 2048, capacity: 8192, tree_policy: {exploration: 10}}
    - {kind: mcts, num_simulations: 8192, capacity: 8192, tree_policy: {exploration: 10}}
