"""Each command as a Python function.

Overrides are a list of strings or a dict. Bad input raises a ConfigError before anything is
written. A public function returns its JSON file as a dict. The command line calls the typed
function behind it, and prints the result.
"""

from lazy_loader import attach_stub

# On first use, so that the command line refuses bad input without waiting for torch.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
