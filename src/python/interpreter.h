/* A file that holds a CPython: the executable, or libpython. */
#pragma once

#include "base/log.h"
#include "binary/sites.h"
#include "python/layouts.h"

#define EVAL_FUNCTION "_PyEval_EvalFrameDefault"
#define NO_PLACE ((struct place){0})

struct interpreter {
	struct elf_file *elf;
	struct py_layout layout;
	const char *version;
	uint64_t runtime; /* _PyRuntime, as linked */

	/* Set by interpreter_plan(). */
	const char *backend;
	VEC(struct python_site) sites;
	const char *caveat; /* what those sites cannot see, or NULL */
	bool has_jit;
};

/* Whether the file holds a CPython of any version. */
bool interpreter_is_in(struct elf_file *elf);

/* The name of another implementation that the file holds, or NULL. */
const char *interpreter_other_kind(struct elf_file *elf);

/* NULL if its version is not one that we know. */
struct interpreter *interpreter_new(struct elf_file *elf, struct problem *problem);
void interpreter_free(struct interpreter *interpreter);

/* Chooses a back end and its probe sites. If that fails, it can still be sampled. */
int interpreter_plan(struct interpreter *interpreter, struct problem *problem);

/* Whether a process's environment turns the JIT on. */
bool interpreter_jit_is_asked_for(const struct interpreter *interpreter, int pid);

/* The address of a function or variable, exported or not; or 0. */
uint64_t interpreter_symbol(const struct interpreter *interpreter, const char *name);

void interpreter_add_site(struct interpreter *interpreter, struct site site, enum python_role role,
			  struct place subject, bool by_stack);
