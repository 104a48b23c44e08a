"""How inner loops that allocate nothing are compiled.

numba's reference counting is switched off: it costs more than a short call, and threads contend for it.
"""

from typing import Any

import numba

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

kernel = numba.njit(cache=True, nogil=True, **_OPTIONS)
reordering_kernel = numba.njit(cache=True, nogil=True, fastmath=True, **_OPTIONS)  # vectorizes its sums
subroutine = numba.njit(**{**_OPTIONS, "no_cpython_wrapper": True})  # only compiled code can call one
