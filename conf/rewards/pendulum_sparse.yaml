# Success alone.
defaults: [pendulum, _self_]

terms:
  success: {weight: 1}
  failure: {weight: 0}
  progress: {weight: 0}
  effort: {weight: 0}
