"""Worst case for an exact tracer: nothing but calls. fib(n) makes 2*F(n+1)-1 of them."""

import sys
import time


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


start = time.perf_counter()
fib(int(sys.argv[1]) if len(sys.argv) > 1 else 28)
print(f"seconds {time.perf_counter() - start:.4f}")
