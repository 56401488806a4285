/* The command line. */
#pragma once

#include "control/config.h"

#define EXIT_USAGE 2

/* These exit on bad usage. */
void options_parse_trace(int count, char **arguments, bool has_view, struct config *config);
void options_parse_report(int count, char **arguments, struct config *config);
void options_parse_diff(int count, char **arguments, struct config *config);
void options_parse_doctor(int count, char **arguments, struct config *config);
void config_free(struct config *config);
