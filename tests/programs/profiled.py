"""Runs a workload under cProfile, and prints the calls that it saw on each caller's edge."""

import cProfile
import gc
import json
import sys

import workloads_to_profile


def place(code):
    return f"{code.co_filename}:{code.co_firstlineno}:{code.co_name}"


def measured_part():
    work()


work = getattr(workloads_to_profile, sys.argv[1])(*sys.argv[2:])
profiler = cProfile.Profile()
# A collection may run finalizers between any two calls, where cProfile and a probe may disagree.
gc.disable()
print("ready", flush=True)
sys.stdin.readline()
profiler.enable(builtins=False)
measured_part()
profiler.disable()
edges = {}
for entry in profiler.getstats():
    for call in entry.calls or ():
        edge = f"{place(entry.code)} -> {place(call.code)}"
        edges[edge] = edges.get(edge, 0) + call.callcount
print(json.dumps(edges))
