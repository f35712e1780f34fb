"""NumPy, loaded when it is first used, since that takes a quarter as long as a whole trace from a cold start."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Flags", "Numbers", "np"]

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Numbers = NDArray[np.int64]
    Flags = NDArray[np.bool_]
else:

    class _NumPy:
        def __getattr__(self, name: str) -> Any:
            setattr(self, name, found := getattr(import_module("numpy"), name))
            return found

    np, Numbers, Flags = _NumPy(), Any, Any
