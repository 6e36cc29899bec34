"""Robust reinforcement learning on tabular problems.

>>> import revi
>>> lake = revi.MDP.from_gymnasium("FrozenLake8x8-v1", discount=0.99)
>>> learned = revi.learn(lake, revi.Chi2(0.03), n_samples=3000, seed=0)
>>> learned.policy.shape
(64,)
"""

import lazy_loader

__version__ = "1.0.0"

# The public names are in `__init__.pyi`. Each is imported when first used, so that `revi --help`
# need not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
