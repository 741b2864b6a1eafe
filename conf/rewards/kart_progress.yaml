# Progress replaces the pad.
defaults: [kart, _self_]

terms:
  pad: {weight: 0}
  progress: {weight: 1}
