"""What we rely on in other packages beyond their public interface.

If one of these fails after an upgrade, adapt the module that it names.
"""

import numba
import numpy as np

from opwright.runtime.compute import numba_internals, numpy_internals

from .helpers import python_alone


def increment(x):
    return x + 1


def test_numba_keeps_its_cache_where_numba_internals_expects():
    dispatcher = numba.njit(increment)
    dispatcher.enable_caching()
    for method in "load_overload", "save_overload", "flush":
        found = getattr(getattr(dispatcher, "_cache", None), method, None)
        assert callable(found), f"Numba's Dispatcher._cache.{method} is gone"
    numba_internals.tolerate_cache_errors(dispatcher)
    assert dispatcher(1) == 2


def test_numba_tells_whether_a_function_has_an_explicit_signature():
    lazy, explicit = numba.njit(increment), numba.njit("i8(i8)")(increment)
    found = list(map(numba_internals.compiles_on_demand, [lazy, explicit]))
    assert found == [True, False], "Numba's Dispatcher._can_compile has changed"


def test_numpy_keeps_its_error_state_where_numpy_internals_expects():
    token = numpy_internals.ERROR_STATE.set(numpy_internals.IGNORE_ALL)
    modes = set(np.geterr().values())
    numpy_internals.ERROR_STATE.reset(token)
    assert modes == {"ignore"}, "NumPy's error state is no longer a context variable"


def test_an_arrays_address_is_where_numpy_internals_expects():
    x = np.arange(9)[2:]
    found = numpy_internals.address_of(x)
    assert found == x.ctypes.data, "the layout of NumPy's PyArrayObject has changed"


def test_importing_opwright_needs_none_of_them():
    modules = python_alone("import opwright, sys; print(*sys.modules)").split()
    assert not [x for x in modules if x.startswith("opwright") and "internals" in x]
