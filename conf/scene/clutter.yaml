type: arena
size: 20.0 # m a side
obstacles: 20 # boxes and cylinders
obstacle_size: [0.6, 1.8] # m across
goal_distance: [5.0, 15.0] # m
