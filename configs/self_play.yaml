kind: self_play
title: Connect Four by self-play
description: >-
  A network learns the policy and the values of a small Gumbel search, which it guides in turn.
  It is then tested against plain UCT, with 64 simulations a move on both sides.
seed: 0

environment: connect_four
iterations: 300  # to go on, raise it and add --resume
parallel_games: 512
steps: 32
hidden: [128, 128]
search: {num_simulations: 16, tree_policy: gumbel}

player: {num_simulations: 64, tree_policy: {kind: puct, exploration: 1.5}}
opponent: {kind: mcts, num_simulations: 64}
test_episodes: 1000
