/*
 * The function__entry and function__return probes of a --with-dtrace build.
 *
 * Their semaphores stay down. With them up, CPython encodes each function's file name as UTF-8 and
 * does not clear the error if that fails, so a program in an oddly named folder dies of a
 * SystemError. The probes go on the tests of the semaphores instead, which run at the same moments.
 */
#include "python/backends.h"

static bool add_tests_of(struct interpreter *interpreter, const struct flow *flow,
			 const char *probe, enum python_role role)
{
	uint64_t semaphore = elf_usdt_semaphore(interpreter->elf, "python", probe);
	bool found = false;

	for (uint32_t index = 0; semaphore && index < flow->steps.count; index++) {
		const struct instruction *test = flow_at(flow, index);
		struct site site;

		if (test->fixed_address != semaphore)
			continue;
		/* If its address is taken, there is no telling where it is tested. */
		if (test->operation == OP_ADDRESS)
			return false;
		site = site_soon_after(flow, index, 1 << CPU_SP);
		interpreter_add_site(interpreter, site, role, NO_PLACE, true);
		found = true;
	}
	return found;
}

bool usdt_plan(struct interpreter *interpreter)
{
	struct flow flow = {.elf = interpreter->elf, .limit = MAX_EVAL_STEPS};
	bool found;

	if (!elf_usdt_semaphore(interpreter->elf, "python", "function__entry"))
		return false;
	flow_add(&flow, interpreter_symbol(interpreter, EVAL_FUNCTION));
	flow_link(&flow);
	found = !flow.is_incomplete &&
		add_tests_of(interpreter, &flow, "function__entry", PYTHON_ENTRY) &&
		add_tests_of(interpreter, &flow, "function__return", PYTHON_EXIT);
	flow_free(&flow);
	return found;
}
