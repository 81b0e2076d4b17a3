#include "localizer/api/dispatch.h"

#include "common/base/text.h"
#include "localizer/api/route_table.h"

#define ALLOW_SIZE 48

static bool matches(const struct route *route, const char *path)
{
	const char *star = strchr(route->path, '*');

	if (!star)
		return strcmp(route->path, path) == 0;

	size_t before = star - route->path, after = strlen(star + 1), length = strlen(path);

	return length > before + after && strncmp(route->path, path, before) == 0 &&
	       strcmp(star + 1, path + length - after) == 0;
}

/* From malloc(). */
static char *operand_of(const struct route *route, const char *path)
{
	size_t before = strcspn(route->path, "*");

	return strndup(path + before,
	               route->path[before] ? strlen(path) + 1 - strlen(route->path) : 0);
}

static void check_parameters(const struct route *route, struct exchange *exchange)
{
	char listed[200] = "";
	const char *name;
	json_t *value;

	for (unsigned i = 0; route->parameters[i]; i++)
		text_append(listed, sizeof(listed), "%s%s", i ? ", " : "", route->parameters[i]);
	json_object_foreach(exchange->query, name, value) {
		const char *const *known = route->parameters;

		while (*known && strcmp(*known, name) != 0)
			known++;
		if (!*known)
			exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
			              "unknown parameter \"%.64s\"; this route takes %s", name,
			              listed[0] ? listed : "none");
	}
}

/* Adds the path's other methods to `allow`. */
static const struct route *find(const struct route *table, const char *method, const char *path,
                                char allow[ALLOW_SIZE])
{
	for (const struct route *route = table; route->method; route++) {
		if (!matches(route, path))
			continue;
		if (strcmp(route->method, method) == 0)
			return route;
		if (!strstr(allow, route->method))
			text_append(allow, ALLOW_SIZE, "%s%s", allow[0] ? ", " : "", route->method);
	}
	return NULL;
}

static const char *method_of(const struct exchange *exchange)
{
	return strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method;
}

bool dispatch_is_public(const struct exchange *exchange)
{
	char allow[ALLOW_SIZE] = "";

	return find(public_routes, method_of(exchange), exchange->path, allow) != NULL;
}

static void run(const struct route *route, struct api_routes *routes, struct exchange *exchange)
{
	char *operand = operand_of(route, exchange->path);

	exchange->operand = operand;
	if (!operand)
		exchange_answer(exchange, MHD_HTTP_OK, NULL);
	check_parameters(route, exchange);
	if (!exchange->status)
		route->answer(routes, exchange);
	exchange->operand = NULL;
	free(operand);
}

void dispatch(struct api_routes *routes, struct exchange *exchange)
{
	const char *method = method_of(exchange);
	char allow[ALLOW_SIZE] = "";
	const struct route *route = find(public_routes, method, exchange->path, allow);

	if (!route)
		route = find(guarded_routes, method, exchange->path, allow);
	if (route) {
		run(route, routes, exchange);
	} else if (allow[0]) {
		exchange_header(exchange, MHD_HTTP_HEADER_ALLOW, allow);
		exchange_fail(exchange, MHD_HTTP_METHOD_NOT_ALLOWED,
		              "this route takes %s, not %.16s", allow, method);
	} else {
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND,
		              "there is nothing at %.200s; try /api/v1/status", exchange->path);
	}
}
