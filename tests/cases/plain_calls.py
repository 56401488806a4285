"""Every way in to a function that the interpreter specialises, and two methods of one name."""

import case


class Left:
    def __init__(self):
        self.value = 1

    def __getitem__(self, key):
        return key

    @property
    def size(self):
        return 1

    def touch(self):
        pass


class Right:
    def touch(self):
        pass


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def sort_key(item):
    return -item


def body():
    fib(20)
    for i in range(3000):
        left = Left()
        left.touch()
        left[i] + left.size
    for _ in range(700):
        Right().touch()
    sorted(range(500), key=sort_key)


case.run(
    body,
    calls={"fib": 21891, "__getitem__": 3000, "size": 3000, "touch": [700, 3000], "sort_key": 500},
    parents={"fib": ["body", "fib"], "sort_key": ["body"], "size": ["body"], "body": ["run"]},
)
