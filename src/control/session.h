/* One trace, from attach to the written report. */
#pragma once

#include "control/config.h"

/* Returns the exit status. */
int session_run(struct config *config);
