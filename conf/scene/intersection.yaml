# Two corridors cross. Someone steps out of the side one as the robot comes near.
type: layout
bounds: [0, 0, 14, 11]
boxes:
  - {x: 2.75, y: 2, length: 5.5, width: 4}
  - {x: 11.25, y: 2, length: 5.5, width: 4}
  - {x: 2.75, y: 9, length: 5.5, width: 4}
  - {x: 11.25, y: 9, length: 5.5, width: 4}
mirror: true # every other episode has it from the other side
start: {x: 1, y: [5.35, 5.65], yaw: [-0.2, 0.2]}
goal: {x: 12.5, y: 5.5}
people:
  - {path: [[7, 2.5], [7, 10.4]], speed: [0.9, 1.1], spread: 0.2, start_within: [4.3, 4.5]}
