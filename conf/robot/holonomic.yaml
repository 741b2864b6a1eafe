# A round base that moves in any direction. In PyBullet, bounded forces drive it.
name: holonomic
drive: holonomic
footprint: {radius: 0.3}
limits: {speed: 1.0, lateral_speed: 1.0, turn_rate: 1.0, acceleration: 2.0, turn_acceleration: 3.0}
lidar: {rays: 32, range: 5.0, field_of_view: 360}
