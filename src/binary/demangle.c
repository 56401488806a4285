/* C++ names. A short one can refer to its own parts so often that it would come to terabytes. */
#include <setjmp.h>

#include "base/intern.h"
#include "base/text.h"
#include "binary/symbols.h"

#define MAX_MANGLED_LENGTH 4096
#define MAX_READABLE_BYTES 32768

/* __cxa_demangle() is this with a buffer that grows without limit. libsupc++ has no header for it.
 */
int __gcclibcxx_demangle_callback(const char *mangled, void (*take)(const char *, size_t, void *),
				  void *context);

struct readable {
	jmp_buf too_long;
	size_t size;
	char text[MAX_READABLE_BYTES];
};

/* The demangler keeps all its state on the stack, so a jump out of it leaks nothing. */
static void append(const char *text, size_t size, void *context)
{
	struct readable *readable = context;

	if (size >= MAX_READABLE_BYTES - readable->size)
		longjmp(readable->too_long, 1);
	memcpy(readable->text + readable->size, text, size);
	readable->size += size;
}

char *symbol_demangle_owned(const char *name)
{
	struct readable readable;

	readable.size = 0;
	if (text_starts_with(name, "_Z") && strlen(name) <= MAX_MANGLED_LENGTH) {
		if (setjmp(readable.too_long) == 0) {
			if (__gcclibcxx_demangle_callback(name, append, &readable) == 0)
				return alloc_printf("%.*s", (int)readable.size, readable.text);
		}
	}
	return alloc_printf("%s", name);
}

const char *symbol_demangle(const char *name)
{
	return intern_owned(symbol_demangle_owned(name));
}
