"""Results as text: the terminal, the pages, and figures and tables for a paper."""

from lazy_loader import attach_stub

# On first use, so that the command line refuses bad input without waiting for torch.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
