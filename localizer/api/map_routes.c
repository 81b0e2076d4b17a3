#include "localizer/api/map_routes.h"

#include "localizer/map/closeup.h"
#include "localizer/map/matrix.h"
#include "localizer/map/overview.h"
#include "localizer/map/rails.h"
#include "localizer/map/search.h"

#define GROUPS_DEFAULT 256
#define SIDE_DEFAULT 64
#define CABLES_DEFAULT 256
#define HOSTS_DEFAULT 512
#define RESULTS_DEFAULT 20

static struct page read_page(struct exchange *exchange, const char *offset, uint32_t max,
                             uint32_t fallback)
{
	static const char *const orders[] = {"topology", "worst", NULL};

	return (struct page){.offset = exchange_uint(exchange, offset, UINT32_MAX, 0),
	                     .limit = exchange_uint(exchange, "limit", max, fallback),
	                     .worst_first = exchange_choice(exchange, "sort", orders, 0)};
}

static const char *read_required(struct exchange *exchange, const char *name, const char *example)
{
	const char *text = exchange_text(exchange, name);

	if (text && text[0])
		return text;
	exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, "give %s, as in ?%s=%s", name, name, example);
	return NULL;
}

/* These two return NONE if the parameter is absent or names nothing; the latter is a failure. */
static uint32_t read_group(const struct atlas *atlas, struct exchange *exchange, const char *name)
{
	uint32_t group = exchange_uint(exchange, name, NONE - 1, NONE);

	if (group == NONE || group < atlas->n_groups)
		return group;
	exchange_fail(exchange, MHD_HTTP_NOT_FOUND,
	              "the topology has no group %u; /api/v1/map lists its %u", group,
	              atlas->n_groups);
	return NONE;
}

static uint32_t read_node(const struct atlas *atlas, struct exchange *exchange, const char *name)
{
	const char *text = exchange_text(exchange, name);
	uint32_t node = text ? topology_find_node(atlas->topology, text) : NONE;

	if (text && node == NONE)
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND,
		              "the topology has no switch or host \"%.200s\"", text);
	return node;
}

static struct map_source hold_source(struct api_routes *routes)
{
	return (struct map_source){&routes->atlas, routes->reporter, api_hold_snapshot(routes)};
}

static void release_and_answer(struct api_routes *routes, struct exchange *exchange, json_t *map)
{
	api_release_snapshot(routes);
	exchange_answer(exchange, MHD_HTTP_OK, map);
}

void map_routes_overview(struct api_routes *routes, struct exchange *exchange)
{
	struct page page = read_page(exchange, "offset", OVERVIEW_GROUPS_MAX, GROUPS_DEFAULT);

	if (exchange->status)
		return;

	struct map_source source = hold_source(routes);

	release_and_answer(routes, exchange, map_overview(&source, page));
}

void map_routes_group(struct api_routes *routes, struct exchange *exchange)
{
	read_required(exchange, "id", "0");

	uint32_t group = read_group(&routes->atlas, exchange, "id");
	struct page rows = read_page(exchange, "row", MATRIX_SIDE_MAX, SIDE_DEFAULT);
	struct page columns = read_page(exchange, "column", MATRIX_SIDE_MAX, SIDE_DEFAULT);

	if (exchange->status)
		return;

	struct map_source source = hold_source(routes);

	release_and_answer(routes, exchange, map_matrix(&source, group, rows, columns));
}

void map_routes_device(struct api_routes *routes, struct exchange *exchange)
{
	read_required(exchange, "name", "leaf1");

	uint32_t node = read_node(&routes->atlas, exchange, "name");
	uint32_t peer = read_node(&routes->atlas, exchange, "peer");
	uint32_t group = read_group(&routes->atlas, exchange, "group");
	struct page page = read_page(exchange, "offset", CLOSEUP_CABLES_MAX, CABLES_DEFAULT);

	if (exchange->status)
		return;

	struct map_source source = hold_source(routes);

	release_and_answer(routes, exchange, map_device(&source, node, peer, group, page));
}

void map_routes_cable(struct api_routes *routes, struct exchange *exchange)
{
	const char *port = read_required(exchange, "port", "leaf1:swp1");
	uint32_t link = port ? topology_find_port(routes->atlas.topology, port) : NONE;

	if (port && link == NONE)
		exchange_fail(exchange, MHD_HTTP_NOT_FOUND,
		              "the topology has no cable at \"%.300s\"", port);
	if (exchange->status)
		return;

	struct map_source source = hold_source(routes);

	release_and_answer(routes, exchange, map_cable(&source, link));
}

static struct job_set *every_version(struct api_routes *routes, struct exchange *exchange)
{
	struct job_set *set = routes->backend.versions(routes->backend.context, 0, JOB_PRESENT);

	if (!set)
		exchange_answer(exchange, MHD_HTTP_OK, NULL);
	return set;
}

static const struct job *latest_job(const struct job_set *set, struct exchange *exchange,
                                    const char *name)
{
	for (size_t i = set->count; i-- > 0;)
		if (set->versions[i]->job && job_version_has_name(set->versions[i], name))
			return set->versions[i]->job;
	exchange_fail(exchange, MHD_HTTP_NOT_FOUND,
	              "there is no job \"%.200s\" that fits the topology", name);
	return NULL;
}

void map_routes_hosts(struct api_routes *routes, struct exchange *exchange)
{
	const char *name = exchange_text(exchange, "job");
	uint32_t group = read_group(&routes->atlas, exchange, "group");
	struct page page = read_page(exchange, "offset", RAILS_HOSTS_MAX, HOSTS_DEFAULT);
	struct job_set *set = name ? every_version(routes, exchange) : NULL;
	const struct job *job = set ? latest_job(set, exchange, name) : NULL;

	if (!exchange->status) {
		struct map_source source = hold_source(routes);

		release_and_answer(routes, exchange, map_rails(&source, job, group, page));
	}
	job_set_free(set);
}

void map_routes_search(struct api_routes *routes, struct exchange *exchange)
{
	const char *text = read_required(exchange, "q", "gpu01");
	uint32_t limit = exchange_uint(exchange, "limit", SEARCH_RESULTS_MAX, RESULTS_DEFAULT);
	struct job_set *set = every_version(routes, exchange);

	if (!exchange->status)
		exchange_answer(exchange, MHD_HTTP_OK,
		                search_fabric(routes->atlas.topology, set, text, limit));
	job_set_free(set);
}
