"""Code objects freed at once, so that the next one takes the same address."""

import case


def body():
    for i in range(100):
        scope = {}
        exec(f"def made_{i}(): pass", scope)
        for _ in range(i + 1):
            scope[f"made_{i}"]()
        scope.clear()


case.run(body, calls={f"made_{i}": i + 1 for i in range(100)})
