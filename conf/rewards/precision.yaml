defaults: [navigation, _self_]

terms:
  tracking_fine: {weight: 100, std: 0.5}
