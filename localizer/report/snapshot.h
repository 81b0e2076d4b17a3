/* A copy of what the locator knows, so that reports can be written while it works on. */
#pragma once

#include "localizer/locate/coverage.h"

/* In a snapshot's nics: one of a probe server, which is not probed. */
#define NIC_NOT_COUNTED NIC_SIGHTS

struct plane_snapshot {
	struct prober_report prober;
	struct collector_report collector;
	uint64_t prober_ns, collector_ns; /* when each last reported; 0 if never */
	unsigned number;
	const char *server; /* NULL unless the configuration names its servers */
	bool heard, serving;
};

struct snapshot {
	uint64_t taken_ns;
	struct link_coverage *links;
	uint8_t *nics; /* enum nic_sight */
	struct stream_health *streams;
	struct plane_snapshot planes[FLEET_MAX];
	unsigned n_planes;
	uint64_t gaps, faults_refused, losses_skipped;
	double background_loss;
	struct overlay_census containers;
};

/* Returns 0 or -ENOMEM; snapshot_fini() is due either way. */
int snapshot_init(struct snapshot *snapshot, const struct topology *topology);
void snapshot_fini(struct snapshot *snapshot);

/*
 * Copies one slice, small enough to hold a lock for. Call it with slice 0, 1, 2 and so on for as
 * long as it returns true.
 */
bool snapshot_take(struct snapshot *snapshot, const struct locator *locator, uint32_t slice,
                   uint64_t now_ns);

struct snapshot_totals {
	struct coverage coverage;
	uint32_t links[LINK_STATES]; /* between switches */
	uint32_t nics[NIC_SIGHTS];
};

struct snapshot_totals snapshot_totals(const struct snapshot *snapshot,
                                       const struct topology *topology);

/* Whether no probe vouches for a link. */
bool snapshot_is_blind(const struct snapshot *snapshot, const struct topology *topology,
                       uint32_t link);

enum stream_state {
	STREAM_LIVE,
	STREAM_SILENT,
	STREAM_NONE, /* the topology says that the switch cannot mirror */
	STREAM_STATES,
};

enum stream_state snapshot_stream_state(const struct snapshot *snapshot,
                                        const struct topology *topology, uint32_t node);
const char *stream_state_name(enum stream_state state);
