/* The three ways to see Python calls. Each adds its sites to the interpreter. */
#pragma once

#include "python/interpreter.h"

#define MAX_EVAL_STEPS 400000

/* False if the build has no such probes. */
bool usdt_plan(struct interpreter *interpreter);
int eval_plan(struct interpreter *interpreter, struct problem *problem);
int dispatch_plan(struct interpreter *interpreter, struct problem *problem);

bool opcode_table_find(const struct interpreter *interpreter, uint64_t handlers[OPCODE_COUNT]);

/* Adds the sites of the garbage collector. False if it is not found. */
bool collector_plan(struct interpreter *interpreter);
