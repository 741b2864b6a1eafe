# @package _global_
defaults:
  - _self_
  - override /robot: jackal

scene:
  type: barn
  path: ??? # a folder of BARN worlds
  holdout: 0.2 # the fraction of them kept for testing
  challenge_holdout: true # where all 50 of the challenge's test worlds are there, keep just those
  augment: true # in training, mirror the worlds and vary the start

task:
  max_steps: 1000 # BARN allows 100 s
  target_speed: 2.0
