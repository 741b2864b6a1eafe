defaults: [kart, _self_]

terms:
  pad: {once: true}
