type: layout
bounds: [-10, -10, 10, 10] # left, bottom, right and top, in m. Walls enclose them
walls: [] # each is a line through two or more points: [[x, y], [x, y], ...]
wall_thickness: 0.1 # m
boxes: [] # {x, y, length, width, yaw}
cylinders: [] # {x, y, radius}
obstacles: 0 # further boxes and cylinders, scattered anew for each episode
obstacle_size: [0.6, 1.8] # m across
start: null # {x, y, yaw}, each a number or [low, high]; or a list of such. null is anywhere
goal: null # the same. Its yaw counts with task.goal_heading=true
goal_distance: null # [low, high] in m; null is any
waypoints: true # whether the robot is given a route
# `people` lists who walks where; see docs/people.md.
# With `mirror: true`, every other episode is in its mirror image.
