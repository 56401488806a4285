/* Loads each libpython that it is given, but runs a script only in the last. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
	int (*run)(int, char **);
	void *library = NULL;

	for (int i = 2; i < count; i++)
		library = dlopen(arguments[i],
				 RTLD_NOW | (i == count - 1 ? RTLD_GLOBAL : RTLD_LOCAL));
	run = library ? dlsym(library, "Py_BytesMain") : NULL;
	if (!run) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}
	return run(2, arguments);
}
