"""Resumes, a throw into a generator, and coroutines that interleave."""

import asyncio

import case


def numbers():
    yield from range(1000)


def catcher():
    while True:
        try:
            yield
        except KeyError:
            caught()


def caught():
    pass


def after_sleep():
    pass


async def sleeper():
    for _ in range(20):
        await asyncio.sleep(0)
        after_sleep()


async def together():
    await asyncio.gather(*[sleeper() for _ in range(5)])


waiting = catcher()
next(waiting)


def body():
    for _ in numbers():
        pass
    for _ in range(50):
        waiting.throw(KeyError())
    waiting.close()
    asyncio.run(together())


case.run(
    body,
    calls={"numbers": 1001, "catcher": 51, "caught": 50, "sleeper": 105, "after_sleep": 100},
    parents={"numbers": ["body"], "caught": ["catcher"], "after_sleep": ["sleeper"]},
)
