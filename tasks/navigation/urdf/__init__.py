"""The robot as PyBullet loads it: a user's URDF, or a stand-in made from the config."""
