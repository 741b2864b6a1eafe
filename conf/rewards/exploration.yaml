# It has a loophole.
defaults: [navigation, _self_]

terms:
  collision: {weight: -100}
  tracking_coarse: {weight: 20}
