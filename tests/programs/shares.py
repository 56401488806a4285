"""Spends 70, 20 and 10 parts of its CPU time in three functions, from a line of input on."""

import random
import sys
import time


def burn(parts):
    for _ in range(parts * random.randrange(50, 150)):
        pass


def most():
    burn(70)


def some():
    burn(20)


def least():
    burn(10)


print("ready", flush=True)
sys.stdin.readline()
end = time.process_time() + float(sys.argv[1])
while time.process_time() < end:
    most(), some(), least()
