#include "cli/commands.h"
#include "cli/options.h"
#include "control/session.h"

static int run(int count, char **arguments, bool has_view)
{
	struct config config;
	int status;

	options_parse_trace(count, arguments, has_view, &config);
	status = session_run(&config);
	config_free(&config);
	return status;
}

int trace_main(int count, char **arguments)
{
	return run(count, arguments, false);
}

int top_main(int count, char **arguments)
{
	return run(count, arguments, true);
}
