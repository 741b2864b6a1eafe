# @package _global_
sim: fast
