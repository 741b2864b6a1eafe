# A collision costs more.
defaults: [navigation, _self_]

terms:
  collision: {weight: -500}
