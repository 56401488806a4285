#include "python/interpreter.h"

#include <errno.h>
#include <stdio.h>

#include "base/intern.h"
#include "base/text.h"
#include "process/proc.h"
#include "python/backends.h"

#define DEBUG_OFFSETS_COOKIE "xdebugpy"
#define RELEASE_CANDIDATE 0xc
#define FINAL_RELEASE 0xf

struct debug_offsets_header {
	char cookie[8];
	uint64_t version;
	uint64_t free_threaded;
};

/* A file without a dynamic symbol table, such as a fully static build, may have the other kind. */
static uint64_t find_marker(struct elf_file *elf, const char *name)
{
	const struct elf_symbol *symbol;

	if (elf->needed.count || elf->soname)
		return elf_export(elf, name);
	symbol = elf_symbol_named(elf, name);
	return symbol ? symbol->address : 0;
}

bool interpreter_is_in(struct elf_file *elf)
{
	return find_marker(elf, "Py_GetVersion") && find_marker(elf, "PyEval_EvalCode");
}

const char *interpreter_other_kind(struct elf_file *elf)
{
	static const struct {
		const char *symbol, *name;
	} kinds[] = {
		{"pypy_main_startup", "PyPy"},
		{"graal_create_isolate", "GraalPy, or another GraalVM program"},
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (elf_export(elf, kinds[i].symbol))
			return kinds[i].name;
	}
	return NULL;
}

uint64_t interpreter_symbol(const struct interpreter *interpreter, const char *name)
{
	uint64_t address = elf_export(interpreter->elf, name);
	const struct elf_symbol *symbol = address ? NULL : elf_symbol_named(interpreter->elf, name);

	return symbol ? symbol->address : address;
}

/* Before 3.11 the version is only in a string that Py_GetVersion() formats. */
static uint32_t version_from_code(const struct interpreter *interpreter)
{
	struct flow flow = {.elf = interpreter->elf, .limit = 1000};
	uint32_t version = 0;

	flow_add(&flow, interpreter_symbol(interpreter, "Py_GetVersion"));
	vec_for(step, &flow.steps) {
		const struct instruction *instruction = &step->instruction;
		uint64_t address = instruction->operation == OP_CONSTANT
					   ? instruction->target
					   : instruction->fixed_address;
		unsigned long parts[3] = {0};
		char text[16] = "", *next = text;
		size_t count = 0;

		if (!elf_read(interpreter->elf, address, text, sizeof(text) - 1))
			continue;
		while (count < COUNT_OF(parts) && *next >= '0' && *next <= '9') {
			parts[count++] = strtoul(next, &next, 10) & 0xff;
			next += *next == '.';
		}
		if (count == COUNT_OF(parts))
			version = (uint32_t)(parts[0] << 24 | parts[1] << 16 | parts[2] << 8 |
					     FINAL_RELEASE << 4);
	}
	flow_free(&flow);
	return version;
}

static uint32_t read_version(const struct interpreter *interpreter)
{
	uint64_t address = find_marker(interpreter->elf, "Py_Version");
	uint32_t version;

	if (address && elf_read(interpreter->elf, address, &version, sizeof(version)))
		return version;
	return version_from_code(interpreter);
}

static const char *version_text(uint32_t version, bool free_threaded)
{
	static const char *const levels[16] = {
		[0xa] = "a", [0xb] = "b", [RELEASE_CANDIDATE] = "rc"};
	const char *level = levels[version >> 4 & 0xf];
	char suffix[8] = "";

	if (level)
		snprintf(suffix, sizeof(suffix), "%s%u", level, version & 0xf);
	return intern_printf("%u.%u.%u%s%s", version >> 24, version >> 16 & 0xff,
			     version >> 8 & 0xff, suffix, free_threaded ? "t" : "");
}

static bool agrees_with_stated_offsets(struct interpreter *interpreter)
{
	struct py_layout *layout = &interpreter->layout;

	for (const struct stated_offset *stated = layout->stated; stated->position; stated++) {
		uint16_t *ours = (uint16_t *)((char *)layout + stated->member);
		uint64_t theirs;

		if (!elf_read(interpreter->elf, interpreter->runtime + stated->position, &theirs,
			      sizeof(theirs)) ||
		    theirs > UINT16_MAX || (theirs != *ours && !stated->is_movable))
			return false;
		*ours = (uint16_t)theirs;
	}
	return true;
}

/* Builds with Py_TRACE_REFS, and forks of CPython, move the fields of every object. */
static bool has_usual_objects(const struct interpreter *interpreter)
{
	uint64_t type = interpreter_symbol(interpreter, "PyCode_Type");
	uint64_t size = 0;

	elf_read(interpreter->elf, type + interpreter->layout.objects.type_basic_size, &size,
		 sizeof(size));
	return size == interpreter->layout.frames.code_size;
}

static int identify(struct interpreter *interpreter, struct problem *problem)
{
	const char *path = interpreter->elf->path;
	struct debug_offsets_header header = {0};
	uint32_t version = read_version(interpreter);
	const struct py_layout *layout;
	bool free_threaded;

	if (!version)
		return problem_set(
			problem, -ENOTSUP,
			"%s looks like CPython but does not state its version; use a stock build of %s",
			path, py_layout_versions());
	interpreter->runtime = find_marker(interpreter->elf, "_PyRuntime");
	elf_read(interpreter->elf, interpreter->runtime, &header, sizeof(header));
	free_threaded = memcmp(header.cookie, DEBUG_OFFSETS_COOKIE, sizeof(header.cookie)) == 0 &&
			header.free_threaded;
	interpreter->version = version_text(version, free_threaded);
	layout = version >> 24 == 3 ? py_layout_find((int)(version >> 16 & 0xff), free_threaded)
				    : NULL;
	if (!layout || (version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return problem_set(
			problem, -ENOTSUP,
			"%s is CPython %s, which is not supported; run the program on a release from %s%s",
			path, interpreter->version, py_layout_versions(),
			version >> 16 > 0x308 ? ", or upgrade pybpftrace" : "");
	interpreter->layout = *layout;
	if (!interpreter->runtime || !agrees_with_stated_offsets(interpreter) ||
	    !has_usual_objects(interpreter))
		return problem_set(
			problem, -ENOTSUP,
			"%s says that it is CPython %s, but its structures differ from that version's; use a stock build",
			path, interpreter->version);
	return 0;
}

struct interpreter *interpreter_new(struct elf_file *elf, struct problem *problem)
{
	struct interpreter *interpreter = alloc_zeroed(1, sizeof(*interpreter));

	interpreter->elf = elf;
	if (identify(interpreter, problem) == 0)
		return interpreter;
	interpreter_free(interpreter);
	return NULL;
}

void interpreter_free(struct interpreter *interpreter)
{
	if (!interpreter)
		return;
	vec_free(&interpreter->sites);
	free(interpreter);
}

void interpreter_add_site(struct interpreter *interpreter, struct site site, enum python_role role,
			  struct place subject, bool by_stack)
{
	site.context.role = role;
	vec_for(known, &interpreter->sites) {
		if (known->address != site.address)
			continue;
		/* Both ways out of one branch may lead to an exit. */
		if (known->context.role == role &&
		    known->context.condition != site.context.condition)
			known->context.condition = CONDITION_ALWAYS;
		if (memcmp(&known->subject, &subject, sizeof(subject)) != 0)
			known->subject = NO_PLACE;
		return;
	}
	vec_push(&interpreter->sites,
		 (struct python_site){site.address, site.context, subject, by_stack, 0});
}

/* The address of a freed code object will be reused, so its name must be forgotten. */
static int add_code_freed_site(struct interpreter *interpreter, struct problem *problem)
{
	struct site_request request = {.arguments = 1 << CPU_DI, .entry_only = true};
	uint64_t type = interpreter_symbol(interpreter, "PyCode_Type");
	uint64_t dealloc =
		elf_read_pointer(interpreter->elf, type + interpreter->layout.objects.type_dealloc);
	struct function_sites sites;

	if (!function_sites_find(interpreter->elf, dealloc, request, &sites))
		return problem_set(problem, -ENOENT,
				   "the function that frees code objects was not found");
	interpreter_add_site(interpreter, sites.entry, PYTHON_CODE_FREED, NO_PLACE, false);
	return 0;
}

static int choose_backend(struct interpreter *interpreter, struct problem *problem)
{
	/* Once there is an opcode table, calls no longer pass through the eval function. */
	if (interpreter->layout.used_opcodes[0]) {
		interpreter->backend = "dispatch";
		return dispatch_plan(interpreter, problem);
	}
	interpreter->backend = "usdt";
	if (usdt_plan(interpreter))
		return 0;
	interpreter->sites.count = 0;
	interpreter->backend = "eval";
	return eval_plan(interpreter, problem);
}

int interpreter_plan(struct interpreter *interpreter, struct problem *problem)
{
	struct problem cause;
	int error = choose_backend(interpreter, &cause);

	if (!error)
		error = add_code_freed_site(interpreter, &cause);
	if (!error && interpreter->sites.count >= MAX_INTERPRETER_SITES)
		error = problem_set(&cause, -E2BIG, "it needs more than %d probes",
				    MAX_INTERPRETER_SITES - 1);
	if (error)
		interpreter->sites.count = 0;
	if (!collector_plan(interpreter) && !interpreter->caveat)
		interpreter->caveat =
			"the garbage collector was not found in this build, so collections are timed as the functions that set them off";
	elf_file_trim(interpreter->elf);
	if (!error)
		return 0;
	return problem_set(problem, error,
			   "calls cannot be counted in %s (CPython %s): %s; try --mode sample",
			   interpreter->elf->path, interpreter->version, cause.text);
}

bool interpreter_jit_is_asked_for(const struct interpreter *interpreter, int pid)
{
	char *value = interpreter->has_jit ? proc_environment(pid, "PYTHON_JIT") : NULL;
	bool is_on = value && *value && *value != '0';

	free(value);
	return is_on;
}
