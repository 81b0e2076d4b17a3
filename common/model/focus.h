/*
 * The records by which the localizer steers a prober toward running jobs. Lists travel in pages
 * that say where they belong, and all is sent again every FOCUS_REFRESH_NS. So a lost batch or a
 * restarted prober is mended by the next round, and silence ends it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/address.h"
#include "common/base/units.h"

#define FOCUS_REFRESH_NS NS_PER_S
#define FOCUS_LIFETIME_NS (5 * NS_PER_S)

/* For each plane. */
#define FOCUS_LANES_MAX 1024
#define FOCUS_LINKS_MAX (1U << 20) /* a link counts once for each job that uses it */
#define FOCUS_PAGE_LINKS 62
#define CONTAINERS_MAX 16384

#define FOCUS_ANY_DSCP UINT8_MAX

/* One job: a run of the list of links. Each batch replaces all lanes. */
struct focus_lane {
	uint32_t first, count;
	uint32_t rate; /* probes a second */
	uint8_t dscp;  /* or FOCUS_ANY_DSCP for the usual mix */
	uint8_t unused[3];
};

struct focus_page {
	uint32_t first, count; /* in the list of links */
	uint32_t links[FOCUS_PAGE_LINKS];
};

/* One entry of a list of `total`. */
struct container_target {
	uint32_t position, total;
	uint32_t address, nic;
	/* An IPv6 address is a number of the localizer's, which the prober only hands back. */
	uint8_t bytes[IPV6_ADDRESS_BYTES];
};

/* Prober to localizer: a container and its host NIC were probed at the same moment. */
struct container_result {
	uint32_t address, nic;
	bool answered, nic_answered;
	uint8_t unused[6];
};
