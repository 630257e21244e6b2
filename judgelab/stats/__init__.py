"""Statistics in NumPy and SciPy. Imports nothing else of judgelab."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Vector = NDArray[np.float32]
