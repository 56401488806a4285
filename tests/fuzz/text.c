/* Names, line tables, cgroup paths and what users type. */
#include <assert.h>

#include "base/text.h"
#include "binary/symbols.h"
#include "control/server.h"
#include "fuzz.h"
#include "process/containers.h"
#include "python/lines.h"

static void assert_harmless(char *text)
{
	for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++)
		assert(*byte >= ' ' && *byte != 0x7f && !(byte[0] == 0xc2 && byte[1] < 0xa0));
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = alloc_checked(strndup((const char *)data, size)), *fitted;
	struct container_cache containers = {0};
	int columns = (int)(size % 40);

	for (unsigned width = 0; width < 8; width++)
		free(text_from_code_points(data, size, width));
	for (enum line_format format = 0; format < 3; format++)
		line_table_find(format, data, size, (int32_t)(size << 26), columns * 6);
	assert_harmless(text_printable(text));
	fitted = text_fit(text, columns);
	assert(text_width(fitted) <= columns);
	assert_harmless(fitted);
	free(symbol_demangle_owned(text));
	text_parse_duration(text, &(uint64_t){0});
	server_parse_address(text, &(struct sockaddr_storage){0});
	container_of(&containers, text);
	cgroups_are_under(text, "/a");
	container_cache_free(&containers);
	free(text);
	return 0;
}
