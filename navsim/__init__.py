"""Design, audit and ablate the rewards of navigating robots.

`__init__.pyi` lists the public interface. Each name is imported on first use, so that the command
line answers without waiting for torch.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
