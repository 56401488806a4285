"""What every case shares: wait for the tracer, run, then print what it should have seen."""

import json
import sys


def run(body, **expected):
    """Expectations name functions by the last part of their name.

    calls:   name -> entries, or a list where several functions share the name
    parents: name -> the names of all its callers
    native:  name -> calls of a native callable
    """
    print("ready", flush=True)
    sys.stdin.readline()
    body()
    print(json.dumps(expected), flush=True)
