"""Makes a call tree of over 100,000 nodes, of as many functions, with a branch 5,000 deep."""

import sys

sys.setrecursionlimit(10_000)


def function(name, callees):
    def call():
        for callee in callees:
            callee()

    call.__code__ = call.__code__.replace(co_name=name, co_qualname=name)
    return call


def tree(name, levels):
    return function(name, [tree(f"{name}_{n}", levels - 1) for n in range(10 if levels else 0)])


def descend(depth):
    return depth and descend(depth - 1)


top = tree("branch", 5)
print("ready", flush=True), input()
top(), descend(5000)
