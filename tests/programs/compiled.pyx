# cython: language_level=3, binding=True

def triple(int value):
    return 3 * value

cdef class Box:
    def open(self, callback):
        return callback()

    def __add__(self, other):
        return triple(other)
