defaults: [clutter, _self_]

obstacles: 0
