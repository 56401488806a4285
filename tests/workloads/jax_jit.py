"""Calls a jitted function: a native callable that is neither a function nor a builtin."""

import sys
import time

import jax
import jax.numpy as jnp


@jax.jit
def update(weights):
    return jnp.tanh(weights @ weights.T) @ weights


def train_step(weights):
    return update(weights).block_until_ready()


weights = train_step(jnp.ones((128, 128)))
start = time.perf_counter()
for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 2000):
    weights = train_step(weights)
print(f"seconds {time.perf_counter() - start:.4f}")
