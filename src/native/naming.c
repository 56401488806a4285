#include "native/naming.h"

#include <string.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"

#define USUAL_RANK 100

static int index_in(const char *const *list, const char *name)
{
	for (int i = 0; list[i]; i++) {
		if (strcmp(list[i], name) == 0)
			return i;
	}
	return -1;
}

bool module_is_builtin(const char *module)
{
	/* functools and operator are here for their wrappers, which would hide what they call. */
	static const char *const modules[] = {"builtins",
					      "sys",
					      "gc",
					      "types",
					      "typing",
					      "_typing",
					      "_types",
					      "_abc",
					      "_weakref",
					      "weakref",
					      "_imp",
					      "_warnings",
					      "_codecs",
					      "marshal",
					      "ast",
					      "_ast",
					      "_string",
					      "_lsprof",
					      "functools",
					      "operator",
					      "_contextvars",
					      "atexit",
					      "_suggestions",
					      "sys.monitoring",
					      "string.templatelib",
					      NULL};

	return !module || index_in(modules, module) >= 0;
}

static const char *top_package(const char *module, size_t *length)
{
	module += strspn(module, "_");
	*length = strcspn(module, ".");
	return module;
}

bool module_presents(const char *module, const char *home, const char *library_path)
{
	size_t length, home_length = 0;
	const char *top = top_package(module, &length);
	const char *home_top = home ? top_package(home, &home_length) : "";
	const char *packages = strstr(library_path, "-packages/");

	if (!length || strcmp(module, "__main__") == 0)
		return false;
	/* A prefix will do, as jax presents jaxlib. */
	if (home_length >= length && (home_length == length || length >= 3) &&
	    strncmp(top, home_top, length) == 0)
		return true;
	if (packages && strncmp(packages + strlen("-packages/"), top, length) == 0)
		return true;
	return home && strcmp(home, "posix") == 0 && strcmp(module, "os") == 0;
}

static bool is_dunder(const char *name)
{
	return text_starts_with(name, "__") && text_ends_with(name, "__");
}

/* Reflected operators, and Python 2's, share their functions with the usual ones. */
static bool is_second_choice(const char *name)
{
	static const char *const names[] = {"__div__",	"__idiv__",    "__nonzero__",
					    "__long__", "__delitem__", NULL};
	static const char *const not_reflected[] = {"__repr__",	    "__rshift__", "__round__",
						    "__reversed__", "__reduce__", NULL};

	return index_in(names, name) >= 0 ||
	       (text_starts_with(name, "__r") && index_in(not_reflected, name) < 0);
}

int name_rank(const char *owner, const char *name, const char *own_name)
{
	int rank = USUAL_RANK, depth = 0;

	for (const char *dot = owner; (dot = strchr(dot, '.')) && depth < 7; dot++)
		depth++;
	rank += own_name && strcmp(name, own_name) == 0 ? 64 : 0;
	rank += owner[0] != '_' && !strstr(owner, "._") && strcmp(owner, "posix") != 0 ? 32 : 0;
	rank += name[0] != '_' || is_dunder(name) ? 16 : 0;
	return rank - (is_second_choice(name) ? 8 : 0) - depth;
}

const char *name_join(const char *owner, const char *name)
{
	return owner && strcmp(owner, "builtins") != 0 ? intern_printf("%s.%s", owner, name)
						       : intern(name);
}

bool slot_is_plumbing(const char *name)
{
	static const char *const names[] = {"__getattribute__",	  "__getattr__", "__setattr__",
					    "__delattr__",	  "__get__",	 "__set__",
					    "__delete__",	  "__del__",	 "__buffer__",
					    "__release_buffer__", NULL};

	return index_in(names, name) >= 0;
}

int slot_comparison(const char *name)
{
	static const char *const names[] = {"__lt__", "__le__", "__eq__", "__ne__",
					    "__gt__", "__ge__", NULL};

	return index_in(names, name);
}
