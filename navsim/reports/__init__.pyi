from . import printout as printout
