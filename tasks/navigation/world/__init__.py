"""The state that the parts of the task share: layouts, robots and pedestrians."""
