/* Up to 3.10 each Python call is one call of the eval function. */
#include <errno.h>

#include "python/backends.h"

int eval_plan(struct interpreter *interpreter, struct problem *problem)
{
	uint8_t frame = interpreter->layout.eval_takes_state ? CPU_SI : CPU_DI;
	struct site_request request = {.arguments = (uint16_t)(1 << frame),
				       .last_call_is_brief = true};
	struct function_sites sites;

	if (!function_sites_find(interpreter->elf, interpreter_symbol(interpreter, EVAL_FUNCTION),
				 request, &sites) ||
	    !sites.exits.count)
		return problem_set(problem, -ENOENT, EVAL_FUNCTION " could not be decoded");
	interpreter_add_site(interpreter, sites.entry, PYTHON_ENTRY, place_in_register(frame),
			     true);
	vec_for(site, &sites.exits)
		interpreter_add_site(interpreter, *site, PYTHON_RETURNED, NO_PLACE, true);
	vec_free(&sites.exits);
	return 0;
}
