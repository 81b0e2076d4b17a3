#include "localizer/api/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/service/clock.h"
#include "localizer/api/dispatch.h"
#include "localizer/jobs/job.h"

#define DATA_POLICY "default-src 'none'; frame-ancestors 'none'"
#define PAGE_POLICY                                                                               \
	DATA_POLICY "; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " \
		    "base-uri 'none'; form-action 'none'"

struct client {
	int fd;
	uint64_t deadline_ns; /* 0 marks a free entry, and UINT64_MAX a wait that is our doing */
};

struct api_server {
	struct MHD_Daemon *daemon;
	struct api_routes routes;
	pthread_mutex_t clients_lock;
	struct client clients[API_CONNECTIONS_MAX];
};

static uint64_t fresh_deadline(void)
{
	return clock_now_ns() + API_REQUEST_S * NS_PER_S;
}

/* The library's own timeout restarts with every byte, so a trickle would never run into it. */
static void on_connection(void *context, struct MHD_Connection *connection, void **entry,
                          enum MHD_ConnectionNotificationCode code)
{
	struct api_server *server = context;

	pthread_mutex_lock(&server->clients_lock);
	if (code == MHD_CONNECTION_NOTIFY_CLOSED && *entry)
		((struct client *)*entry)->deadline_ns = 0;
	for (unsigned i = 0; code == MHD_CONNECTION_NOTIFY_STARTED && i < API_CONNECTIONS_MAX;
	     i++) {
		if (server->clients[i].deadline_ns)
			continue;
		server->clients[i] = (struct client){
			MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
				->connect_fd,
			fresh_deadline()};
		*entry = &server->clients[i];
		break;
	}
	pthread_mutex_unlock(&server->clients_lock);
}

static void set_deadline(struct api_server *server, struct MHD_Connection *connection,
                         uint64_t deadline_ns)
{
	struct client *client =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;

	pthread_mutex_lock(&server->clients_lock);
	if (client)
		client->deadline_ns = deadline_ns;
	pthread_mutex_unlock(&server->clients_lock);
}

void api_tick(struct api_server *server, uint64_t now_ns)
{
	waiting_room_stir(&server->routes.waiting);
	pthread_mutex_lock(&server->clients_lock);
	for (unsigned i = 0; i < API_CONNECTIONS_MAX; i++)
		if (server->clients[i].deadline_ns && server->clients[i].deadline_ns < now_ns)
			shutdown(server->clients[i].fd, SHUT_RDWR);
	pthread_mutex_unlock(&server->clients_lock);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Any port will do, since a tunnel changes it. */
static bool names_loopback(const char *host)
{
	size_t length = host[0] == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
	char name[IPV4_TEXT_SIZE];
	uint32_t address;

	if (length >= sizeof(name))
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)length, host);
	return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
	       (text_to_ipv4(name, &address) == 0 && address >> 24 == IN_LOOPBACKNET);
}

static bool same_origin(const char *origin, const char *host)
{
	const char *authority = strstr(origin, "://");

	return host && authority && strcasecmp(authority + strlen("://"), host) == 0;
}

static bool is_json(const char *type)
{
	size_t length = strlen("application/json");

	return type && strncasecmp(type, "application/json", length) == 0 &&
	       strchr("; \t", type[length]);
}

static void refuse_size(struct exchange *exchange)
{
	exchange_fail(exchange, MHD_HTTP_CONTENT_TOO_LARGE,
	              "the body exceeds %u MiB; write the hosts as a hostlist",
	              JOB_FILE_MAX_BYTES >> 20);
}

/* A web page must not reach us through a browser on this machine, by its own name or by ours. */
static void screen(struct MHD_Connection *connection, struct exchange *exchange)
{
	const char *host = header(connection, MHD_HTTP_HEADER_HOST);
	const char *origin = header(connection, MHD_HTTP_HEADER_ORIGIN);
	const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
	uint64_t bytes;

	if (host && !names_loopback(host))
		exchange_fail(exchange, MHD_HTTP_FORBIDDEN,
		              "the Host \"%.100s\" is foreign; use localhost or a loopback address",
		              host);
	else if (origin && !same_origin(origin, host))
		exchange_fail(exchange, MHD_HTTP_FORBIDDEN,
		              "a page from \"%.100s\" may not use this API", origin);
	else if (length && text_to_uint(length, 0, JOB_FILE_MAX_BYTES, &bytes) == -ERANGE)
		refuse_size(exchange);
	else if (strcmp(exchange->method, MHD_HTTP_METHOD_POST) == 0 &&
	         !is_json(header(connection, MHD_HTTP_HEADER_CONTENT_TYPE)))
		exchange_fail(exchange, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
		              "send the body with Content-Type: application/json");
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
	struct exchange *exchange = context;

	(void)kind;
	if (json_object_set_new(exchange->query, name, json_string(value ? value : "")))
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, "the query is not valid UTF-8");
	return MHD_YES;
}

/* A body in chunks tells its size only as it comes. What is too much is read and left. */
static void add_body(struct exchange *exchange, const char *data, size_t bytes)
{
	if (exchange->body_bytes + bytes > JOB_FILE_MAX_BYTES)
		refuse_size(exchange);
	if (exchange->status)
		return;

	char *body = realloc(exchange->body, exchange->body_bytes + bytes);

	if (!body) {
		exchange_answer(exchange, MHD_HTTP_OK, NULL);
		return;
	}
	memcpy(body + exchange->body_bytes, data, bytes);
	exchange->body = body;
	exchange->body_bytes += bytes;
}

static enum MHD_Result respond(struct MHD_Connection *connection, struct exchange *exchange)
{
	const char *const headers[][2] = {
		{MHD_HTTP_HEADER_CONTENT_TYPE, exchange->content_type},
		{MHD_HTTP_HEADER_CACHE_CONTROL, "no-store"},
		{"X-Content-Type-Options", "nosniff"},
		{"Referrer-Policy", "no-referrer"},
		{"Content-Security-Policy",
	         strstr(exchange->content_type, "text/html") ? PAGE_POLICY : DATA_POLICY},
	};
	struct MHD_Response *response =
		exchange->answer
			? MHD_create_response_from_buffer(exchange->answer_bytes, exchange->answer,
	                                                  MHD_RESPMEM_MUST_FREE)
			: NULL;
	const char *name;
	json_t *value;

	if (!response)
		return MHD_NO;
	exchange->answer = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		if (!json_object_get(exchange->headers, headers[i][0]))
			MHD_add_response_header(response, headers[i][0], headers[i][1]);
	json_object_foreach(exchange->headers, name, value)
		MHD_add_response_header(response, name, json_string_value(value));

	enum MHD_Result result = MHD_queue_response(connection, exchange->status, response);

	MHD_destroy_response(response);
	return result;
}

/* Called with the headers, with each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *data,
                                  size_t *data_bytes, void **state)
{
	struct api_server *server = context;
	struct exchange *exchange = *state;

	(void)version;
	if (!exchange) {
		*state = exchange = calloc(1, sizeof(*exchange));
		if (!exchange)
			return MHD_NO;
		*exchange =
			(struct exchange){.method = method, .path = url, .query = json_object()};
		exchange->socket =
			MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
				->connect_fd;
		screen(connection, exchange);
		MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter,
		                          exchange);
		return exchange->status ? respond(connection, exchange) : MHD_YES;
	}
	if (*data_bytes) {
		add_body(exchange, data, *data_bytes);
		*data_bytes = 0;
		return MHD_YES;
	}
	set_deadline(server, connection, UINT64_MAX);
	if (!exchange->status)
		dispatch(&server->routes, exchange);
	set_deadline(server, connection, fresh_deadline());
	return respond(connection, exchange);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
	struct exchange *exchange = *state;

	(void)context, (void)connection, (void)code;
	if (!exchange)
		return;
	json_decref(exchange->query);
	json_decref(exchange->headers);
	free(exchange->body);
	free(exchange->answer);
	free(exchange);
	*state = NULL;
}

/* Our own socket, so that a failure has a cause to name. */
static int open_listener(const struct endpoint *config, struct error *error)
{
	int family = config->address.any.sa_family;
	int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size =
		family == AF_INET ? sizeof(config->address.v4) : sizeof(config->address.v6);

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
	    bind(fd, &config->address.any, size) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;
	error_format(error, "cannot listen on %s: %s; %s", config->listen, strerror(errno),
	             errno == EADDRINUSE ? "stop what holds the port, or change api.listen"
	                                 : "check api.listen and that the loopback is up");
	if (fd >= 0)
		close(fd);
	return -1;
}

struct api_server *api_start(const struct endpoint *config, const struct reporter *reporter,
                             struct api_backend backend, struct error *error)
{
	struct api_server *server = calloc(1, sizeof(*server));
	int fd = -1;

	error_format(error, "cannot start the HTTP server: out of memory or threads");
	if (!server)
		return NULL;
	pthread_mutex_init(&server->clients_lock, NULL);
	if (api_routes_init(&server->routes, reporter, backend) == 0)
		fd = open_listener(config, error);
	if (fd >= 0)
		server->daemon = MHD_start_daemon(
			MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
			0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, fd,
			MHD_OPTION_CONNECTION_LIMIT, (unsigned)API_CONNECTIONS_MAX,
			MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
			MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
	if (server->daemon)
		return server;
	api_stop(server);
	return NULL;
}

void api_stop(struct api_server *server)
{
	if (!server)
		return;
	waiting_room_close(&server->routes.waiting);
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	api_routes_fini(&server->routes);
	free(server);
}
