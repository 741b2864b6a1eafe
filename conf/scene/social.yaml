# @package _global_
# The six standard encounters.
defaults: [mix, _self_]

scene:
  of: [frontal, overtaking, intersection, doorway, blind_corner, group]
