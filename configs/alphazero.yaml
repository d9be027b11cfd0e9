kind: self_play
title: Connect Four from nothing
description: >-
  A residual network learns Connect Four by self-play, with no knowledge but the rules and their
  mirror symmetry. The result ships as the agent connect_four_zero.
seed: 0

environment: connect_four
iterations: 500  # about an hour on two cores
schedule: {iterations: 500, warmup: 2, final_share: 0.01}

# One convolution sees every line of four, and dense blocks are what a CPU is quickest at.
network: {kind: resnet, kernel: 4, padding: valid, channels: 64, blocks: 0, width: 256, dense_blocks: 3}
squash: true

parallel_games: 512
steps: 32
search: {num_simulations: 32, tree_policy: gumbel, solver: true}
opening_moves: 22
epsilon: 0.05
search_values: true
trace_decay: 0.85

replay: 30
symmetries: true
epochs: 5
batch_size: 512
learning_rate: 0.0015
weight_decay: 0.05
checkpoint_seconds: 120

player: {num_simulations: 200, tree_policy: {kind: puct, exploration: 1.5}, solver: true}
opponent: {kind: mcts, num_simulations: 4096}
opponents:
  minimax: {kind: minimax, depth: 6}
random_opening: 1
check_every: 50
check_episodes: 100
test_episodes: 400
