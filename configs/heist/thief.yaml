# Makes for the treasure, goes round walls, and runs from a guard that it sees.
format_version: 1
name: thief

inputs:
  treasure_x: {range: [-1, 1], sets: [west, east]}
  treasure_y: {range: [-1, 1], sets: [south, north]}
  rival_x: {range: [-1, 1], sets: [west, level, east]}
  rival_y: {range: [-1, 1], sets: [south, level, north]}
  wall_x: {range: [-1, 1], sets: [west, clear, east]}
  wall_y: {range: [-1, 1], sets: [south, clear, north]}
  sees_rival: {range: [0, 1], sets: [alone, watched]}

outputs:
  move_x: {range: [-3, 3], sets: {west: -1.5, east: 1.5}, defuzzifier: weighted_sum, default: 0}
  move_y: {range: [-3, 3], sets: {south: -1.5, north: 1.5}, defuzzifier: weighted_sum, default: 0}
  sprint: {range: [0, 1], sets: {hard: 1}, defuzzifier: weighted_sum, default: 0}

rules:
  - if treasure_x is west then move_x is west
  - if treasure_x is east then move_x is east
  - if treasure_y is south then move_y is south
  - if treasure_y is north then move_y is north
  - if rival_x is west then move_x is east
  - if rival_x is east then move_x is west
  - if rival_y is south then move_y is north
  - if rival_y is north then move_y is south
  - if wall_x is east and treasure_x is east then move_y is north
  - if wall_x is west and treasure_x is west then move_y is south
  - if wall_y is north and treasure_y is north then move_x is west
  - if wall_y is south and treasure_y is south then move_x is east
  - if sees_rival is watched then sprint is hard
