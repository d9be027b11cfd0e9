kind: fuzzy_choice
title: Raven's weapon selection for a million bots
description: >-
  Each bot scores four weapons from its distance to the target and its ammo,
  with the fuzzy rules of Buckland's game Raven, and takes the best.
seed: 0

num_agents: 1000000
situations:  # drawn evenly; or name a `table` with these columns
  distance: {low: 0, high: 500}
  slugs: {low: 0, high: 50, whole: true}
  rockets: {low: 0, high: 50, whole: true}
  shells: {low: 0, high: 50, whole: true}

options:  # a tie goes to the first
  rail_gun:
    module: fuzzy/rail_gun.yaml
    inputs: {ammo: slugs}
    needs: ammo  # with none, the score is 0
  rocket_launcher:
    module: fuzzy/rocket_launcher.yaml
    inputs: {ammo: rockets}
    needs: ammo
    combs: fuzzy/rocket_launcher_combs.yaml
  shotgun:
    module: fuzzy/shotgun.yaml
    inputs: {ammo: shells}
    needs: ammo
  blaster:
    module: fuzzy/blaster.yaml
above: 0  # a score of 0 never wins

policy_map: [distance, ammo]
explain: rocket_launcher  # at the first case
cases:
  - {distance: 200, ammo: 8}
  - {distance: 50, ammo: 15}
  - {distance: 100, ammo: 15}
  - {distance: 400, ammo: 15}
