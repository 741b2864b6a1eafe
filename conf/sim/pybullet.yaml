# @package _global_
sim: pybullet
