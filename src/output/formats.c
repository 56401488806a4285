#include "output/formats.h"

#include "base/intern.h"
#include "base/text.h"

/* An ending comes before any shorter one that it ends in. */
static const struct format formats[] = {
	{"text", {".txt"}, text_write},
	{"chrome", {".trace.json"}, chrome_write, NEEDS_TIMELINE},
	{"speedscope", {".speedscope.json"}, speedscope_write, NEEDS_TIMELINE},
	{"json", {".json"}, json_write},
	{"html", {".html", ".htm"}, html_write},
	{"capture", {".pbt"}, NULL, NEEDS_RECORDS, true},
	{"folded", {".folded"}, folded_write},
	{"pstats", {".pstats", ".prof"}, pstats_write, NEEDS_REPORT, true},
	{"pprof", {".pb.gz", ".pprof"}, pprof_write, NEEDS_REPORT, true},
	{"xspace", {".xplane.pb"}, xspace_write, NEEDS_TIMELINE, true},
	{"prometheus", {".prom"}, prometheus_write, NEEDS_METRICS},
};

#define for_each_format(format)                                                                    \
	for (const struct format *format = formats; (format) < formats + COUNT_OF(formats);        \
	     (format)++)

const struct format *format_named(const char *name)
{
	for_each_format(format) {
		if (strcasecmp(name, format->name) == 0 ||
		    strcasecmp(name, format->endings[0] + 1) == 0)
			return format;
	}
	return NULL;
}

const struct format *format_of_path(const char *path)
{
	for_each_format(format) {
		for (size_t i = 0; i < COUNT_OF(format->endings) && format->endings[i]; i++) {
			size_t length = strlen(format->endings[i]);

			if (strlen(path) >= length &&
			    strcasecmp(path + strlen(path) - length, format->endings[i]) == 0)
				return format;
		}
	}
	return NULL;
}

static const char *list(bool of_endings)
{
	const char *text = NULL;

	for_each_format(format) {
		const char *item = of_endings ? format->endings[0] : format->name;

		text = text ? intern_printf("%s, %s", text, item) : item;
	}
	return text;
}

const char *format_names(void)
{
	return list(false);
}

const char *format_endings(void)
{
	return list(true);
}
