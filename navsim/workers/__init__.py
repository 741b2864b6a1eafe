"""Worker processes.

multiprocessing would run the user's main script again in each child, and its pools fail every
job when one worker is killed.
"""
