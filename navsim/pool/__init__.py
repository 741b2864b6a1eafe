"""navsim's one pool of worker processes, for shares of a simulation and for whole jobs.

multiprocessing would run the user's main script again in each child, and its pools fail every
job when one worker is killed.
"""
