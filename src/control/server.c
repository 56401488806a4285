#include "control/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define CLIENT_SECONDS 10
#define MAX_REQUEST_BYTES 16384
#define SHARING_TIME (200 * MILLISECOND)
#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct server {
	struct pipeline *pipeline;
	struct event_base *base;
	struct evhttp *http;
	struct event *stop;
	int stop_fd;
	pthread_t thread;
	bool is_running;
	struct page_text *latest;
};

/* A rendering, which all clients that are still being sent it share. */
struct page_text {
	char *text;
	uint64_t time;
	unsigned users;
};

bool server_parse_address(const char *text, struct sockaddr_storage *address)
{
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	bool is_local = !colon || colon == text || text_starts_with(text, "localhost:");
	char *whole = is_local ? alloc_printf("127.0.0.1:%s", port) : alloc_printf("%s", text);
	int size = sizeof(*address);
	bool is_valid = *port && !port[strspn(port, "0123456789")] &&
			(is_local || text[0] == '[' || strchr(text, ':') == colon) &&
			evutil_parse_sockaddr_port(whole, (struct sockaddr *)address, &size) == 0;

	free(whole);
	return is_valid;
}

static void release(const void *data, size_t size, void *argument)
{
	struct page_text *page = argument;

	if (page && --page->users == 0) {
		free(page->text);
		free(page);
	}
}

/* While slow clients hold the last rendering, a flood of new ones shares it for a moment. */
static struct page_text *render(struct server *server)
{
	if (!server->latest || server->latest->users == 1 ||
	    clock_now() > server->latest->time + SHARING_TIME) {
		release(NULL, 0, server->latest);
		server->latest = alloc_zeroed(1, sizeof(*server->latest));
		*server->latest =
			(struct page_text){pipeline_metrics(server->pipeline), clock_now(), 1};
	}
	server->latest->users++;
	return server->latest;
}

static void answer(struct evhttp_request *request, void *argument)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	struct evbuffer *body = evhttp_request_get_output_buffer(request);
	bool is_metrics = path && strcmp(path, "/metrics") == 0;
	bool is_found = is_metrics || (path && strcmp(path, "/healthz") == 0);

	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
			  is_metrics ? METRICS_TYPE : "text/plain");
	if (is_metrics && evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
		struct page_text *page = render(argument);

		evbuffer_add_reference(body, page->text, strlen(page->text), release, page);
	} else if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
		evbuffer_add_printf(body, is_found ? "ok\n" : "try /metrics or /healthz\n");
	}
	evhttp_send_reply(request, is_found ? HTTP_OK : HTTP_NOTFOUND, NULL, NULL);
}

static void stop(evutil_socket_t fd, short what, void *base)
{
	event_base_loopbreak(base);
}

struct server *server_new(const char *text, struct pipeline *pipeline)
{
	struct server *server = alloc_zeroed(1, sizeof(*server));
	struct sockaddr_storage address = {0};
	struct evconnlistener *listener;

	server_parse_address(text, &address);
	server->pipeline = pipeline;
	server->base = alloc_checked(event_base_new());
	server->http = alloc_checked(evhttp_new(server->base));
	server->stop_fd = eventfd(0, EFD_CLOEXEC);
	server->stop = alloc_checked(
		event_new(server->base, server->stop_fd, EV_READ, stop, server->base));
	listener = evconnlistener_new_bind(server->base, NULL, NULL,
					   LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC |
						   LEV_OPT_REUSEABLE,
					   SOMAXCONN, (struct sockaddr *)&address, sizeof(address));
	if (!listener) {
		log_error("cannot listen on %s: %s; choose another address or port", text,
			  strerror(errno));
		server_free(server);
		return NULL;
	}
	evhttp_bind_listener(server->http, listener);
	evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_timeout(server->http, CLIENT_SECONDS);
	evhttp_set_max_headers_size(server->http, MAX_REQUEST_BYTES);
	evhttp_set_max_body_size(server->http, MAX_REQUEST_BYTES);
	evhttp_set_gencb(server->http, answer, server);
	event_add(server->stop, NULL);
	return server;
}

static void *serve(void *base)
{
	event_base_dispatch(base);
	return NULL;
}

int server_start(struct server *server)
{
	int error = pthread_create(&server->thread, NULL, serve, server->base);

	server->is_running = !error;
	return -error;
}

void server_free(struct server *server)
{
	if (!server)
		return;
	if (server->is_running) {
		eventfd_write(server->stop_fd, 1);
		pthread_join(server->thread, NULL);
	}
	evhttp_free(server->http);
	event_free(server->stop);
	event_base_free(server->base);
	release(NULL, 0, server->latest);
	close(server->stop_fd);
	free(server);
}
