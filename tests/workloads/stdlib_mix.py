"""Ordinary pure-Python work: parsing, diffing, formatting and copying."""

import ast
import copy
import difflib
import inspect
import json
import sys
import textwrap
import time

source = inspect.getsource(textwrap)
lines = source.splitlines()


def one_round():
    tree = ast.parse(source)
    rewritten = ast.unparse(copy.deepcopy(tree))
    changes = list(difflib.unified_diff(lines, rewritten.splitlines()))
    return json.loads(json.dumps({"changes": changes}, indent=1))


start = time.perf_counter()
for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 40):
    one_round()
print(f"seconds {time.perf_counter() - start:.4f}")
