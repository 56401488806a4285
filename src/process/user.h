/* The user who ran sudo, who owns the outputs and runs COMMAND. Without sudo, that is ourselves. */
#pragma once

/* Call once, before any thread starts. Returns a negative errno if sudo's variables make no sense.
 */
int user_identify(void);

/* Between these, the calling thread reaches files as that user would. */
void user_enter(void);
void user_leave(void);

/* For a child that is about to exec: becomes that user for good. */
int user_become(void);
