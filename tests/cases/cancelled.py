"""Tasks cancelled while they wait: each is entered once more, by a throw."""

import asyncio

import case


def tidy():
    pass


async def victim():
    try:
        await asyncio.sleep(100)
    finally:
        tidy()


async def cancel_all():
    tasks = [asyncio.ensure_future(victim()) for _ in range(30)]
    await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


case.run(
    lambda: asyncio.run(cancel_all()),
    calls={"victim": 60, "tidy": 30},
    parents={"tidy": ["victim"]},
)
