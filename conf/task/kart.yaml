# @package _global_
defaults:
  - _self_
  - /rewards: kart
  - override /sim: fast
  - override /learner: q_learning

gamma: 0.95
task:
  name: kart
  dt: 1.0
  max_steps: 40
  finish: 9
  pad: 3
  observations: [square, pad_used]
