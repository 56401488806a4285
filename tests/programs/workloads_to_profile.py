"""Each function prepares a workload and returns it."""

import random

STATEMENTS = [
    "{call}",
    "{call}; {call}",
    "try: {call}\n    except Oops: {call}",
    "try: {call}\n    finally: {call}",
    "if chance(): raise Oops",
    "with Guard(): {call}",
    "for _ in {generator}(depth - 1): {call}",
    "list({generator}(depth - 1))",
    "sum(1 for _ in {generator}(depth - 1))",
    "[{call} for _ in range(2)]",
    "sorted(range(2), key=lambda _: {call} or 0)",
    "interrupt({generator}(depth - 1))",
    "Thing(depth)[depth]",
    "hasattr(Thing(depth), 'missing')",
    "drive({coroutine}(depth - 1))",
]
SUPPORT = """
class Oops(Exception): pass
class Guard:
    def __enter__(self): pass
    def __exit__(self, *error): return True
class Thing:
    def __init__(self, depth): self.depth = depth
    def __getitem__(self, depth): return f0(depth - 1)
    def __getattr__(self, name): raise AttributeError(name)
    def __del__(self): pass
class Pause:
    def __await__(self): yield
def interrupt(generator):
    try:
        next(generator)
        generator.throw(Oops) if chance() else generator.close()
    except (Oops, StopIteration): pass
    for _ in generator: pass
def drive(coroutine):
    try:
        while True: coroutine.send(None)
    except StopIteration: pass
"""


def random_program(seed):
    """Functions, generators and coroutines that call, raise, catch, throw and delegate."""
    dice = random.Random(int(seed))
    count = 12

    def statement():
        text = dice.choice(STATEMENTS)
        while "{call}" in text:
            text = text.replace("{call}", f"f{dice.randrange(count)}(depth - 1)", 1)
        return text.format(
            generator=f"g{dice.randrange(count)}", coroutine=f"c{dice.randrange(count)}"
        )

    def function(head, *middle):
        lines = ["if depth <= 0: return", statement(), *middle, statement()]
        return head + "".join(f"\n    {line}" for line in lines) + "\n"

    source = SUPPORT
    for n in range(count):
        other = dice.randrange(count)
        # Each yield is in a try, or from 3.13 close() would not need to enter the generator.
        guarded = "try: {}\n    finally: pass".format
        source += function(f"def f{n}(depth):", statement())
        source += function(
            f"def g{n}(depth):", guarded("yield"), guarded(f"yield from g{other}(depth - 1)")
        )
        source += function(f"async def c{n}(depth):", "await Pause()", f"await c{other}(depth - 1)")
    scope = {"chance": lambda: dice.random() < 0.2}
    exec(compile(source, "<random>", "exec"), scope)

    def work():
        for n in list(range(count)) * 6:
            try:
                scope[f"f{n}"](5)
            except scope["Oops"]:
                pass

    return work


def standard_library():
    import argparse
    import ast
    import asyncio
    import configparser
    import copy
    import dataclasses
    import difflib
    import email
    import fractions
    import html.parser
    import inspect
    import io
    import json
    import logging
    import pickle
    import pprint
    import re
    import statistics
    import textwrap
    import tokenize
    import unittest

    source = inspect.getsource(textwrap)

    async def relay(queue):
        for number in range(50):
            await queue.put(number)
            await asyncio.wait_for(queue.get(), 60)

    async def relays():
        await asyncio.gather(*[relay(asyncio.Queue()) for _ in range(5)])

    class Sample(unittest.TestCase):
        def test_fails(self):
            self.assertEqual(["a", "b"], ["a", "c"])

    def work():
        tree = copy.deepcopy(ast.parse(source))
        text = ast.dump(tree)
        list(tokenize.generate_tokens(io.StringIO(source).readline))
        list(difflib.ndiff(source.splitlines()[:60], source.title().splitlines()[:60]))
        data = {"words": textwrap.wrap(text[:5000]), "nested": [{"n": n} for n in range(100)]}
        json.dumps(data, indent=1)
        pprint.pformat(pickle._loads(pickle._dumps(data)))
        re.compile(tokenize.PseudoToken + "|unseen")
        statistics.variance([fractions.Fraction(n, 7) for n in range(100)])
        email.message_from_string("Subject: x\nTo: a@example.org\n\nbody").as_string()
        html.parser.HTMLParser().feed("<p a=1>text<br></p>" * 100)
        configparser.ConfigParser().read_string("[a]\nb = 1\n")
        dataclasses.asdict(dataclasses.make_dataclass("Point", ["x", "y"])(1, 2))
        parser = argparse.ArgumentParser()
        parser.add_argument("--size", type=int)
        parser.parse_args(["--size", "3"]), parser.format_help()
        logging.Logger("quiet", logging.INFO).info("%s", data)
        unittest.TextTestRunner(io.StringIO()).run(Sample("test_fails"))
        asyncio.run(relays())

    return work
