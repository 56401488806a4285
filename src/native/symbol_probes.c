#include "native/symbol_probes.h"

#include <fnmatch.h>

#include "base/intern.h"
#include "base/text.h"
#include "binary/flow.h"

#define MAX_RESOLVER_STEPS 1000

void symbol_probe_file_globs(const struct symbol_probe *probe, const char *globs[4])
{
	const char *name = text_base_name(probe->library);

	globs[0] = name;
	globs[1] = intern_printf("%s.*", name);
	globs[2] = intern_printf("lib%s.so*", name);
	globs[3] = NULL;
}

bool symbol_probe_names_file(const struct symbol_probe *probe, const struct elf_file *elf)
{
	const char *globs[4];

	if (strchr(probe->library, '/'))
		return fnmatch(probe->library, elf->path, 0) == 0;
	symbol_probe_file_globs(probe, globs);
	for (const char **glob = globs; *glob; glob++) {
		if (fnmatch(*glob, text_base_name(elf->path), 0) == 0 ||
		    (elf->soname && fnmatch(*glob, elf->soname, 0) == 0))
			return true;
	}
	return false;
}

/* A C++ name matches with or without its parameters. Returns the name to show, or NULL. */
static const char *match(const char *glob, const char *symbol)
{
	char *readable = symbol_demangle_owned(symbol), *parameters = strchr(readable, '(');
	bool matches = fnmatch(glob, symbol, 0) == 0 || fnmatch(glob, readable, 0) == 0;

	if (!matches && parameters) {
		*parameters = '\0';
		matches = fnmatch(glob, readable, 0) == 0;
	}
	free(readable);
	return matches ? symbol_demangle(symbol) : NULL;
}

/* Such a symbol, like libm's cos, is code that picks one of several versions. All are probed. */
static void add_versions(struct elf_file *elf, struct function_match chooser,
			 struct function_matches *matches)
{
	struct flow flow = {.elf = elf, .limit = MAX_RESOLVER_STEPS};

	flow_add(&flow, chooser.address);
	vec_for(step, &flow.steps) {
		if (step->instruction.operation == OP_ADDRESS &&
		    elf_is_code(elf, step->instruction.fixed_address))
			vec_push(matches, (struct function_match){step->instruction.fixed_address,
								  chooser.name});
	}
	flow_free(&flow);
}

void symbol_probe_match(const struct symbol_probe *probe, struct elf_file *elf,
			struct function_matches *matches)
{
	elf_load_symbols(elf);
	/* Backwards, so that the best of several names for one address comes first. */
	for (size_t i = elf->symbols.count; i-- > 0;) {
		const struct elf_symbol *symbol = &elf->symbols.items[i];
		/* A function's cold part is entered by a jump, and is no call. */
		const char *name = symbol->is_function && !strstr(symbol->name, ".cold")
					   ? match(probe->glob, symbol->name)
					   : NULL;

		if (name && symbol->is_chooser)
			add_versions(elf, (struct function_match){symbol->address, name}, matches);
		else if (name)
			vec_push(matches, (struct function_match){symbol->address, name});
	}
}
