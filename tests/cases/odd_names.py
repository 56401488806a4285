"""Names in all three string widths, long ones, and ones that mean something to an output format."""

import types

import case

NAMES = [
    "café",
    "посчитать",
    "𝔘_😀",
    'say "a;b" \\ 7',
    "two\nlines",
    "<img src=x>",
    "\x1b[2J",
    "n" * 600,
]


def template():
    pass


def named(name):
    fields = {"co_name": name, "co_filename": "dir \udcff;1/job.py"}
    if hasattr(template.__code__, "co_qualname"):
        fields["co_qualname"] = name
    return types.FunctionType(template.__code__.replace(**fields), {})


functions = [named(name) for name in NAMES]


def body():
    for function in functions * 3:
        function()


case.run(body, calls=dict.fromkeys(NAMES, 3))
