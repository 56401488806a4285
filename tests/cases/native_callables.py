"""Native callables that have broken other profilers.

A bound method around a C function makes `python -m profile` fail with "Bad return" on 3.12.1.
A callable heap type need not have a __module__, as JAX's compiled functions once didn't.
"""

import ctypes
import decimal
import math
import types
import warnings

import case

PY_TP_CALL = 50


class Slot(ctypes.Structure):
    _fields_ = [("slot", ctypes.c_int), ("function", ctypes.c_void_p)]


class Spec(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_char_p),
        ("basicsize", ctypes.c_int),
        ("itemsize", ctypes.c_int),
        ("flags", ctypes.c_uint),
        ("slots", ctypes.POINTER(Slot)),
    ]


returns_self = ctypes.cast(ctypes.pythonapi.PyObject_SelfIter, ctypes.c_void_p)
slots = (Slot * 2)(Slot(PY_TP_CALL, returns_self), Slot(0, None))
spec = Spec(b"Compiled", object.__basicsize__, 0, 0, slots)
ctypes.pythonapi.PyType_FromSpec.restype = ctypes.py_object
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    compiled = ctypes.pythonapi.PyType_FromSpec(ctypes.byref(spec))()
assert "__module__" not in type(compiled).__dict__
bound = types.MethodType(math.hypot, 3.0)
two = decimal.Decimal(2)


def after():
    pass


def body():
    for _ in range(2000):
        bound(4.0)
        compiled()
        math.cos(1.0)
        two.sqrt()
        after()


case.run(
    body,
    calls={"after": 2000},
    parents={"after": ["body"]},
    native={"hypot": 2000, "Compiled": 2000, "cos": 2000, "sqrt": 2000},
)
