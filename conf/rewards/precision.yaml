# tracking_fine is larger, and narrower: its std is 0.5.
defaults: [navigation, _self_]

terms:
  tracking_fine: {weight: 100, std: 0.5}
