#include "localizer/export/link_rows.h"

#include "localizer/report/status_report.h"

#define REFRESH_MIN_S 10
#define REFRESHED_PER_S 4000

static const struct topology *topology_of(const struct link_rows *rows)
{
	return rows->reporter->topology;
}

static const char *key_of(void *rows, uint32_t link, char text[PORT_TEXT_SIZE])
{
	return topology_from_port(topology_of(rows), link, text);
}

static bool has(void *rows, const char *key)
{
	return topology_find_port(topology_of(rows), key) != NONE;
}

/* Rates and ages move all the time, so they wait for the refresh. */
static uint64_t mark_of(void *context, uint32_t link)
{
	const struct link_rows *rows = context;
	const struct link_coverage *coverage = &rows->snapshot->links[link];

	return (uint64_t)coverage->fault << 32 | coverage->warning << 8 | (coverage->state + 1);
}

static bool is_troubled(uint64_t mark)
{
	return mark != LINK_UNKNOWN + 1 && mark != LINK_HEALTHY + 1;
}

static json_t *describe(void *context, uint32_t link, bool refresh)
{
	const struct link_rows *rows = context;
	uint32_t nic = topology_of(rows)->links[link].nic;
	json_t *message = report_link(rows->reporter, rows->snapshot, link);
	char name[PORT_TEXT_SIZE];

	message = report_set(
		message, "nic",
		nic == NONE ? json_null()
			    : json_string(topology_nic_name(topology_of(rows), nic, name)));
	message =
		report_set(message, "time", report_time(rows->reporter, rows->snapshot->taken_ns));
	return report_set(message, "reason", json_string(refresh ? "refresh" : "change"));
}

uint64_t link_rows_refresh_ns(const struct topology *topology)
{
	return MAX_OF(REFRESH_MIN_S, topology->n_links / REFRESHED_PER_S) * NS_PER_S;
}

struct table link_rows_table(struct link_rows *rows)
{
	return (struct table){.keys = {topology_of(rows)->n_links, key_of, has, rows},
	                      .mark = mark_of,
	                      .message = describe,
	                      .is_urgent = is_troubled,
	                      .refresh_ns = link_rows_refresh_ns(topology_of(rows))};
}
