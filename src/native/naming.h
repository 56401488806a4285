/* One function often has many names. These rules rank them by which one users would type. */
#pragma once

#include <stdbool.h>

/* Any name beats none, and every other rank beats this. */
#define LAST_RESORT 1

/* Whether a module is the interpreter's own, as opposed to a library that may be linked into it. */
bool module_is_builtin(const char *module);
/* Whether a module is where users get what `home`, or the file at `library_path`, defines. */
bool module_presents(const char *module, const char *home, const char *library_path);

/* `owner` is a module or a class. `own_name` is what the function calls itself, or NULL. */
int name_rank(const char *owner, const char *name, const char *own_name);
/* Interned. Builtins go without their module. */
const char *name_join(const char *owner, const char *name);

/* Attribute hooks, finalizers and the like: they run all the time, and nobody calls them. */
bool slot_is_plumbing(const char *name);
/* The operator that a comparison slot is called for, by its third argument; or -1. */
int slot_comparison(const char *name);
