#include "localizer/api/server.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/service/clock.h"
#include "common/service/log.h"
#include "localizer/api/dispatch.h"
#include "localizer/api/gate.h"
#include "localizer/jobs/job.h"

#define DATA_POLICY "default-src 'none'; frame-ancestors 'none'"
#define PAGE_POLICY                                                                               \
	DATA_POLICY "; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " \
		    "base-uri 'none'; form-action 'none'"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"
/* To send a request's headers, or to stay idle. */
#define HEADERS_NS (5 * NS_PER_S)
/* To send a body, and again to read an answer. */
#define TRANSFER_NS (10 * NS_PER_S)
#define BODY_MAX_BYTES ((size_t)JOB_FILE_MAX_BYTES)
#define HAND_OVER_NS (500 * NS_PER_MS)
#define LEAVING_PAUSE_NS (10 * NS_PER_MS)

struct api_server {
	struct MHD_Daemon *daemon;
	struct api_routes routes;
	struct credentials credentials;
	struct gate gate;
};

/* The library's own timeout restarts with every byte, so a trickle would never run into it. */
static void on_connection(void *context, struct MHD_Connection *connection, void **entry,
                          enum MHD_ConnectionNotificationCode code)
{
	struct clients *clients = context;
	uint64_t now_ns = clock_now_ns();

	if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
		clients_leave(clients, *entry);
		return;
	}
	*entry = clients_enter(
		clients,
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr,
		now_ns, now_ns + HEADERS_NS);
	/* In a flood, newcomers wait in the kernel's queue until the displaced have left. */
	if (clients_counts(clients).leaving > CLIENTS_MAX / 2)
		clock_sleep_ns(LEAVING_PAUSE_NS);
}

static struct client *client_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
	        ->socket_context;
}

static void allow_time(struct api_server *server, struct MHD_Connection *connection,
                       uint64_t time_ns)
{
	uint64_t now_ns = clock_now_ns();

	clients_set_deadline(&server->routes.clients, client_of(connection), now_ns,
	                     time_ns == CLIENT_BEING_SERVED ? time_ns : now_ns + time_ns);
}

void api_tick(struct api_server *server, uint64_t now_ns)
{
	waiting_room_stir(&server->routes.waiting);
	clients_cut_off_late(&server->routes.clients, now_ns);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static void refuse_size(struct exchange *exchange)
{
	exchange_fail(exchange, MHD_HTTP_CONTENT_TOO_LARGE,
	              "the body exceeds %zu MiB; write the hosts as a hostlist",
	              BODY_MAX_BYTES >> 20);
}

static void screen(struct api_server *server, struct MHD_Connection *connection,
                   struct exchange *exchange)
{
	struct request_headers headers = {
		.host = header(connection, MHD_HTTP_HEADER_HOST),
		.origin = header(connection, MHD_HTTP_HEADER_ORIGIN),
		.fetch_site = header(connection, "Sec-Fetch-Site"),
		.authorization = header(connection, MHD_HTTP_HEADER_AUTHORIZATION),
		.content_type = header(connection, MHD_HTTP_HEADER_CONTENT_TYPE)};
	const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
	uint64_t bytes;

	gate_screen(&server->gate, &headers, dispatch_is_public(exchange), exchange);
	if (length && text_to_uint(length, 0, BODY_MAX_BYTES, &bytes) == -ERANGE)
		refuse_size(exchange);
}

/* A NUL would cut a name short unnoticed, so it becomes a byte that no valid name holds. */
static size_t unescape(void *context, struct MHD_Connection *connection, char *text)
{
	(void)context, (void)connection;
	for (char *nul = text; (nul = strstr(nul, "%00"));)
		nul[1] = nul[2] = 'f';
	return MHD_http_unescape(text);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
	struct exchange *exchange = context;

	(void)kind;
	if (json_object_set_new(exchange->query, name, json_string(value ? value : "")))
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, "the query is not text in UTF-8");
	return MHD_YES;
}

static void keep_body(struct exchange *exchange, const char *data, size_t bytes)
{
	char *body = realloc(exchange->body, exchange->body_bytes + bytes);

	if (!body) {
		exchange_answer(exchange, MHD_HTTP_OK, NULL);
		return;
	}
	memcpy(body + exchange->body_bytes, data, bytes);
	exchange->body = body;
}

/*
 * A body in chunks tells its size only as it comes, and the library can answer only at its end. So
 * one that is refused is read on for a while. Returns false when it is time to hang up instead.
 */
static bool add_body(struct api_server *server, struct MHD_Connection *connection,
                     struct exchange *exchange, const char *data, size_t bytes)
{
	size_t total = exchange->body_bytes + bytes;

	if (total > BODY_MAX_BYTES)
		refuse_size(exchange);
	if (!exchange->status && strcmp(exchange->method, MHD_HTTP_METHOD_POST) == 0) {
		if (clients_hold(&server->routes.clients, client_of(connection), HOLDING_BODY,
		                 total))
			keep_body(exchange, data, bytes);
		else
			exchange_busy(exchange, "too many large bodies are on their way");
	}
	exchange->body_bytes = total;
	return total <= 2 * BODY_MAX_BYTES;
}

static enum MHD_Result respond(struct api_server *server, struct MHD_Connection *connection,
                               struct exchange *exchange)
{
	const char *const headers[][2] = {
		{MHD_HTTP_HEADER_CONTENT_TYPE, exchange->content_type},
		{MHD_HTTP_HEADER_CACHE_CONTROL, "no-store"},
		{"X-Content-Type-Options", "nosniff"},
		{"Cross-Origin-Resource-Policy", "same-origin"},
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
	server->routes.answers[exchange->status / 100 % ANSWER_CLASSES]++;
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		if (!json_object_get(exchange->headers, headers[i][0]))
			MHD_add_response_header(response, headers[i][0], headers[i][1]);
	json_object_foreach(exchange->headers, name, value)
		MHD_add_response_header(response, name, json_string_value(value));

	enum MHD_Result result = MHD_queue_response(connection, exchange->status, response);

	MHD_destroy_response(response);
	return result;
}

/* A write has been done by now, so its answer stands. */
static void bound_answer(struct api_server *server, struct MHD_Connection *connection,
                         struct exchange *exchange)
{
	if (clients_hold(&server->routes.clients, client_of(connection), HOLDING_ANSWER,
	                 exchange->answer_bytes) ||
	    strcmp(exchange->method, MHD_HTTP_METHOD_GET) != 0)
		return;
	exchange_withdraw(exchange);
	exchange_busy(exchange, "too many large answers are on their way");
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
		allow_time(server, connection, TRANSFER_NS);
		screen(server, connection, exchange);
		MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter,
		                          exchange);
		return exchange->status ? respond(server, connection, exchange) : MHD_YES;
	}
	if (*data_bytes) {
		bool goes_on = add_body(server, connection, exchange, data, *data_bytes);

		*data_bytes = 0;
		return goes_on ? MHD_YES : MHD_NO;
	}
	if (!exchange->body)
		exchange->body_bytes = 0;
	allow_time(server, connection, CLIENT_BEING_SERVED);
	if (!exchange->status)
		dispatch(&server->routes, exchange);
	bound_answer(server, connection, exchange);
	allow_time(server, connection, TRANSFER_NS);
	return respond(server, connection, exchange);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
	struct api_server *server = context;
	struct exchange *exchange = *state;

	(void)code;
	allow_time(server, connection, HEADERS_NS);
	for (enum holding holding = 0; holding < HOLDINGS; holding++)
		clients_hold(&server->routes.clients, client_of(connection), holding, 0);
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
	                                 : "check api.listen and that its interface is up");
	if (fd >= 0)
		close(fd);
	return -1;
}

static struct MHD_Daemon *start_daemon(struct api_server *server, int listener)
{
	struct MHD_OptionItem tls[] = {
		{MHD_OPTION_HTTPS_MEM_CERT, 0, server->credentials.certificate},
		{MHD_OPTION_HTTPS_MEM_KEY, 0, server->credentials.key},
		{MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
		{MHD_OPTION_END, 0, NULL}};
	unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;

	if (server->credentials.key)
		flags |= MHD_USE_TLS;
	else
		tls[0].option = MHD_OPTION_END;
	return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET,
	                        listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)CLIENT_SLOTS,
	                        MHD_OPTION_NOTIFY_CONNECTION, on_connection,
	                        &server->routes.clients, MHD_OPTION_NOTIFY_COMPLETED, on_completed,
	                        server, MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
	                        MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
}

static void warn_of_exposure(const struct api_config *config)
{
	const char *const secrets[] = {config->token_file, config->key_file};
	struct stat file;

	if (!endpoint_is_loopback(&config->endpoint) && !config->key_file[0])
		log_warning("the token crosses the network in the clear; set api.tls");
	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
		if (stat(secrets[i], &file) == 0 && file.st_mode & S_IROTH)
			log_warning("every user may read %s; change that with chmod o-r",
			            secrets[i]);
}

int api_check(const struct api_config *config, struct error *error)
{
	struct credentials credentials;
	int status = credentials_load(&credentials, config, error);

	credentials_fini(&credentials);
	return status;
}

struct api_server *api_start(const struct api_config *config, const struct reporter *reporter,
                             struct api_backend backend, int listener, struct error *error)
{
	struct api_server *server = calloc(1, sizeof(*server));
	int fd = -1;

	error_format(error, "cannot start the HTTP server: out of memory or threads");
	if (!server) {
		if (listener >= 0)
			close(listener);
		return NULL;
	}
	server->gate = (struct gate){&server->credentials, config->url};
	if (api_routes_init(&server->routes, reporter, backend) == 0 &&
	    credentials_load(&server->credentials, config, error) == 0)
		fd = listener >= 0 ? listener : open_listener(&config->endpoint, error);
	else if (listener >= 0)
		close(listener);
	if (fd >= 0)
		server->daemon = start_daemon(server, fd);
	if (!server->daemon) {
		api_stop(server);
		return NULL;
	}
	warn_of_exposure(config);
	return server;
}

void api_stop(struct api_server *server)
{
	if (!server)
		return;
	waiting_room_close(&server->routes.waiting);
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	api_routes_fini(&server->routes);
	credentials_fini(&server->credentials);
	free(server);
}

int api_hand_over(struct api_server *server)
{
	uint64_t deadline_ns = clock_now_ns() + HAND_OVER_NS;
	int listener = MHD_quiesce_daemon(server->daemon);

	waiting_room_close(&server->routes.waiting);
	do
		clock_sleep_ns(LEAVING_PAUSE_NS);
	while (clients_counts(&server->routes.clients).connected && clock_now_ns() < deadline_ns);
	api_stop(server);
	return listener;
}
