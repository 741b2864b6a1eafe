# The pad rewards only the first visit.
defaults: [kart, _self_]

terms:
  pad: {once: true}
