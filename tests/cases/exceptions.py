"""Frames that end without returning: caught in Python, and swallowed in C."""

import case


def inner():
    raise ValueError


def middle():
    inner()


def sibling():
    pass


class Shy:
    def __getattr__(self, name):
        raise AttributeError(name)


def body():
    shy = Shy()
    for _ in range(500):
        try:
            middle()
        except ValueError:
            pass
        sibling()
        hasattr(shy, "missing")
        sibling()


case.run(
    body,
    calls={"inner": 500, "middle": 500, "sibling": 1000, "__getattr__": 500},
    parents={"inner": ["middle"], "middle": ["body"], "sibling": ["body"], "__getattr__": ["body"]},
)
