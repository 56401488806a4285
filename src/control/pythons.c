#include "control/pythons.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "process/proc.h"

#define CHILDREN_NAMED 5
#define COMMAND_SHOWN 50

/* Marks a file that was looked at and holds no CPython. */
static struct python no_python;

struct python *pythons_in_file(struct pythons *pythons, struct elf_file *elf)
{
	struct python *python = elf ? map_get_pointer(&pythons->by_file, elf->id) : &no_python;

	if (!python) {
		python = &no_python;
		if (interpreter_is_in(elf)) {
			python = alloc_zeroed(1, sizeof(*python));
			python->interpreter = interpreter_new(elf, &python->refusal);
		}
		if (python->interpreter)
			python->is_countable =
				interpreter_plan(python->interpreter, &python->refusal) == 0;
		map_set_pointer(&pythons->by_file, elf->id, python);
	}
	return python == &no_python ? NULL : python;
}

struct python *pythons_in_program(struct pythons *pythons, pid_t tid, const char *path)
{
	struct elf_file *program = file_cache_open(&pythons->files, tid, path);
	struct python *python = pythons_in_file(pythons, program);
	struct path_list folders = {0};
	struct elf_list libraries = {0};

	if (python || !program)
		return python;
	library_folders_of_file(program, &folders);
	library_folders_of_process(tid, &folders);
	vec_for(name, &program->needed) {
		if (text_starts_with(*name, "libpython"))
			libraries_find(&pythons->files, tid, &folders,
				       (const char *[]){*name, NULL}, &libraries);
	}
	if (libraries.count)
		python = pythons_in_file(pythons, libraries.items[0]);
	vec_free(&folders);
	vec_free(&libraries);
	return python;
}

static bool has_started(pid_t tid, const struct loaded_python *loaded)
{
	const struct interpreter *interpreter = loaded->python->interpreter;

	return interpreter &&
	       memory_word(tid, loaded->bias + interpreter->runtime +
					interpreter->layout.frames.runtime_interpreters);
}

struct loaded_python pythons_in_process(struct pythons *pythons, pid_t tid,
					const struct mapping_list *mappings)
{
	struct loaded_python first = {0};

	vec_for(mapping, mappings) {
		struct loaded_python loaded = {pythons_in_file(pythons, mapping->elf),
					       mapping->bias};

		if (loaded.python && has_started(tid, &loaded))
			return loaded;
		if (!first.python)
			first = loaded;
	}
	return first;
}

bool pythons_run_in(struct pythons *pythons, pid_t pid)
{
	struct mapping_list mappings = {0};
	pid_t tid = proc_living_thread(pid);
	bool runs = mappings_update(&pythons->files, tid, &mappings) > 0 &&
		    pythons_in_process(pythons, tid, &mappings).python;

	vec_free(&mappings);
	return runs;
}

static int refuse_other_program(struct pythons *pythons, const struct proc_status *status,
				const struct mapping_list *mappings, struct problem *problem)
{
	char children[400] = "";
	struct pid_list family = {0};
	int named = 0;

	vec_for(mapping, mappings) {
		const char *kind = mapping->elf ? interpreter_other_kind(mapping->elf) : NULL;

		if (kind)
			return problem_set(
				problem, -ENOTSUP,
				"process %d runs %s, which is not supported; run the program on CPython %s",
				status->pid, kind, py_layout_versions());
	}
	proc_descendants(status->pid, &family);
	vec_for(pid, &family) {
		char *command = named < CHILDREN_NAMED && pythons_run_in(pythons, *pid)
					? proc_command(*pid)
					: NULL;
		size_t used = strlen(children);

		if (command)
			snprintf(children + used, sizeof(children) - used, "%s-p %d (%.*s)",
				 named++ ? ", " : "", *pid, COMMAND_SHOWN, command);
		free(command);
	}
	vec_free(&family);
	if (named)
		return problem_set(
			problem, -ENOEXEC,
			"process %d (%s) is not Python, but it has Python children; try %s",
			status->pid, status->name, children);
	return problem_set(
		problem, -ENOEXEC,
		"process %d (%s) is not Python (no 64-bit CPython is loaded in it or its children); find the right one with: pgrep -af python",
		status->pid, status->name);
}

int pythons_examine(struct pythons *pythons, pid_t pid, bool is_sampled,
		    struct loaded_python *found, struct problem *problem)
{
	struct mapping_list mappings = {0};
	struct proc_status status;
	pid_t tid = proc_living_thread(pid);
	int error;

	if (proc_status(pid, &status) != 0)
		return problem_set(
			problem, -ESRCH,
			"no such process: %d; find it with: pgrep -af python (an id from inside a container differs from the host's)",
			pid);
	error = mappings_update(&pythons->files, tid, &mappings);
	*found = pythons_in_process(pythons, tid, &mappings);
	/* Asked last: a process that ends meanwhile looks unreadable, or like another program. */
	if (!status.is_kernel_thread && !proc_has_memory(proc_living_thread(pid)))
		error = problem_set(
			problem, -ESRCH,
			"process %d (%s) has already ended; find a running one with: pgrep -af python",
			pid, status.name);
	else if (error < 0)
		error = problem_set(
			problem, error,
			"cannot read the mappings of process %d: %s; run it with sudo, or grant CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
			pid, strerror(-error));
	else if (!found->python)
		error = refuse_other_program(pythons, &status, &mappings, problem);
	else if (!python_serves(found->python, is_sampled))
		error = problem_set(problem, -ENOTSUP, "process %d: %s", pid,
				    found->python->refusal.text);
	vec_free(&mappings);
	return MIN(error, 0);
}

bool python_serves(const struct python *python, bool is_sampled)
{
	return python->interpreter && (python->is_countable || is_sampled);
}

int python_register(struct python *python, struct tracer *tracer)
{
	const struct interpreter *interpreter = python->interpreter;
	struct interpreter_settings settings = {.layout = interpreter->layout.frames,
						.runtime = interpreter->runtime};
	size_t number = 0;
	int error;

	if (python->probes.index)
		return 0;
	settings.eval = elf_export(interpreter->elf, EVAL_FUNCTION);
	settings.code_type = interpreter_symbol(interpreter, "PyCode_Type");
	memcpy(settings.opcode_roles, interpreter->layout.opcode_roles,
	       sizeof(settings.opcode_roles));
	probe_file_free(&python->probes.file);
	python->probes.file.fd = interpreter->elf->fd;
	vec_for(site, &interpreter->sites) {
		uint64_t offset = 0;

		elf_file_offset(interpreter->elf, site->address, &offset);
		probe_file_add(&python->probes.file, offset, 0);
		settings.sites[++number] = *site;
	}
	error = interpreter_probes_prepare(tracer, &settings, &python->probes);
	python->collector_probes =
		(struct interpreter_probes){python->probes.index, {.fd = interpreter->elf->fd}};
	for (size_t i = 0; i < interpreter->sites.count && !error; i++) {
		if (interpreter->sites.items[i].context.role >= PYTHON_GC_START)
			probe_file_add(&python->collector_probes.file,
				       python->probes.file.offsets.items[i],
				       python->probes.file.cookies.items[i]);
	}
	return error;
}

void pythons_detach(struct pythons *pythons, struct tracer *tracer)
{
	map_for(entry, &pythons->by_file) {
		struct python *python = entry->pointer;

		attachments_release(tracer, &python->probes.definitions);
		attachments_release(tracer, &python->collector_probes.definitions);
	}
}

static void python_free(struct python *python, struct tracer *tracer)
{
	if (python == &no_python)
		return;
	if (python->probes.index)
		tracer_remove_interpreter(tracer, python->probes.index);
	interpreter_probes_free(tracer, &python->probes);
	interpreter_probes_free(tracer, &python->collector_probes);
	interpreter_free(python->interpreter);
	free(python);
}

void pythons_sweep(struct pythons *pythons, struct tracer *tracer, struct map *used)
{
	struct map kept = {0};

	map_for(entry, &pythons->by_file) {
		if (map_get(used, entry->key))
			map_set(&kept, entry->key, entry->value);
		else
			python_free(entry->pointer, tracer);
	}
	map_free(&pythons->by_file);
	pythons->by_file = kept;
	file_cache_sweep(&pythons->files, used);
}

void pythons_free(struct pythons *pythons, struct tracer *tracer)
{
	pythons_sweep(pythons, tracer, &(struct map){0});
}
