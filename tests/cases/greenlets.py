"""Stack switches under C frames. A return probe on the eval loop kills this program."""

import greenlet

import case

main = greenlet.getcurrent()


def pause(item):
    main.switch()
    resumed()
    return item


def resumed():
    pass


def worker():
    for _ in range(50):
        sorted([1, 2], key=pause)


def body():
    workers = [greenlet.greenlet(worker) for _ in range(4)]
    while not all(each.dead for each in workers):
        list(map(lambda each: each.dead or each.switch(), workers))


case.run(
    body, calls={"pause": 400, "resumed": 400}, parents={"resumed": ["pause"], "pause": ["worker"]}
)
