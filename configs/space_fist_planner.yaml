kind: distillation
title: A planner in Space Fist, and its rules
description: >-
  A lone enemy plans its controls by tree search, with the whole world in view. Small trees then
  learn to copy it from six features. They keep little of its return: they see neither the lasers
  nor the ship's heading, and the mean of a dodge to either side is no dodge.
seed: 0

studies:
  planner:
    environment: {kind: space_fist, enemies: 1, max_steps: 200}
    teacher:
      kind: mcts
      num_simulations: 64
      widening: {repeat: 24, scale: 4}  # each draw of the controls is held for 1.2 seconds
      evaluator: {kind: rollouts, max_steps: 8}
    max_leaves: [2, 8]
    rounds: 3
    episodes: 32
    examples: 3200
    test_episodes: 128
