#include "localizer/report/server_report.h"

enum server_state server_state(const struct plane_snapshot *plane)
{
	if (plane->heard)
		return plane->serving ? SERVER_SERVING : SERVER_STANDBY;
	return plane->serving ? SERVER_QUIET : SERVER_GONE;
}

const char *server_state_name(enum server_state state)
{
	static const char *const names[SERVER_STATES] = {"serving", "standby", "quiet", "gone"};

	return names[state];
}

void server_count_links(const struct snapshot *snapshot, const struct topology *topology,
                        uint32_t links[FLEET_MAX])
{
	memset(links, 0, FLEET_MAX * sizeof(*links));
	for (uint32_t id = 0; snapshot->planes[0].server && id < topology->n_links; id++)
		if (topology->links[id].nic == NONE && snapshot->links[id].holder != NO_HOLDER)
			links[snapshot->links[id].holder]++;
}

json_t *report_servers(const struct reporter *reporter, const struct snapshot *snapshot)
{
	json_t *servers = json_array();
	uint32_t links[FLEET_MAX];

	server_count_links(snapshot, reporter->topology, links);
	for (unsigned i = 0; i < snapshot->n_planes && snapshot->planes[i].server; i++) {
		const struct plane_snapshot *plane = &snapshot->planes[i];

		servers = report_append(
			servers,
			json_pack("{ss si ss sI so}", "name", plane->server, "plane", plane->number,
		                  "state", server_state_name(server_state(plane)), "links",
		                  (json_int_t)links[i], "age_s",
		                  report_age(snapshot->taken_ns, plane->collector_ns)));
	}
	return servers;
}
