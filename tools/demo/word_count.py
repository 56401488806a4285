"""Something to attach to: it makes up documents and counts their words, for a minute."""

from __future__ import annotations

import collections
import random
import re
import time
import zlib

WORDS = [f"word{number}" for number in range(2000)]


def fetch() -> bytes:
    time.sleep(0.002)
    return zlib.compress(" ".join(WORDS[random.randrange(500) :] * 4).encode())


def tokenize(document: bytes) -> list[str]:
    return re.findall(r"\w+", zlib.decompress(document).decode())


def most_common(words: list[str]) -> list[tuple[str, int]]:
    return collections.Counter(words).most_common(3)


def handle_document() -> None:
    most_common(tokenize(fetch()))


def main() -> None:
    print("running", flush=True)
    end = time.monotonic() + 60
    while time.monotonic() < end:
        handle_document()


main()
