#include "cli/commands.h"
#include "cli/options.h"
#include "control/session.h"

int trace_main(int count, char **arguments)
{
	struct config config;
	int status;

	options_parse_trace(count, arguments, &config);
	status = session_run(&config);
	config_free(&config);
	return status;
}
