"""Far deeper than the 64 return probes that the kernel keeps for a thread."""

import sys

import case

sys.setrecursionlimit(10000)


def descend(depth):
    return descend(depth - 1) if depth else bottom()


def bottom():
    pass


case.run(
    lambda: descend(5000), calls={"descend": 5001, "bottom": 1}, parents={"bottom": ["descend"]}
)
