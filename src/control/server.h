/* Serves /metrics and /healthz, on a thread of its own. */
#pragma once

#include <sys/socket.h>

#include "control/pipeline.h"

struct server;

/* "[HOST]:PORT", or a port alone. HOST is an address or localhost, and loopback if it is left out.
 */
bool server_parse_address(const char *text, struct sockaddr_storage *address);

/* Binds, so that a port in use is refused before tracing starts. NULL after logging why. */
struct server *server_new(const char *address, struct pipeline *pipeline);
int server_start(struct server *server);
void server_free(struct server *server);
