/* The named probe servers: whether each is there, and how much of the fabric it holds. */
#pragma once

#include "localizer/report/reporter.h"
#include "localizer/report/snapshot.h"

enum server_state {
	SERVER_SERVING,
	SERVER_STANDBY, /* it reports but holds no share: it has just returned, or cannot see */
	SERVER_QUIET,   /* it has stopped reporting, and its share is about to go to the others */
	SERVER_GONE,
	SERVER_STATES,
};

/* Of one of the snapshot's planes, which must have a server. */
enum server_state server_state(const struct plane_snapshot *plane);
const char *server_state_name(enum server_state state);

/* The directed links between switches in each share, by the snapshot's planes. */
void server_count_links(const struct snapshot *snapshot, const struct topology *topology,
                        uint32_t links[FLEET_MAX]);

/* An entry for each server of each plane; none if the configuration names no servers. */
json_t *report_servers(const struct reporter *reporter, const struct snapshot *snapshot);
