kind: self_play
title: Connect Four by self-play
description: A network learns the policy and the values of a small Gumbel 
  search, which it guides in turn. It is then tested against plain UCT, with 64 
  simulations a move on both sides.
seed: 0
environment:
  kind: safe_or_gamble
  safe_payment: 0.6
iterations: 1
search:
  num_simulations: 2
  tree_policy:
    kind: gumbel
    max_actions: 16
    noise: 1.0
    value_scale: 0.1
    visit_offset: 50.0
  final_choice:
    kind: most_visits
discount: 1.0
epsilon: 0.2
hidden:
- 2
parallel_games: 2
steps: 2
epochs: 2
batch_size: 256
learning_rate: 0.001
trace_decay: 0.8
player:
  num_simulations: 2
  tree_policy:
    kind: puct
    exploration: 1.5
    untried_value: 0.0
  final_choice:
    kind: most_visits
opponent:
  kind: random
check_every: 20
check_episodes: 2
test_episodes: 2
checkpoint_seconds: 5.0
