/* How well each link and NIC is known right now. Missing data is unknown, never healthy. */
#pragma once

#include "localizer/locate/locator.h"

enum link_state {
	LINK_UNKNOWN,
	LINK_HEALTHY,
	LINK_SUSPECT, /* a burst is testing it, its counters warn, or a fault elsewhere holds it up
	               */
	LINK_FAULTY,
	LINK_STATES,
};

#define NO_HOLDER UINT8_MAX

struct link_coverage {
	enum link_state state;
	bool exact;     /* probes are known to cross this very link, not just one of its bundle */
	uint8_t holder; /* the index of the named server's plane whose share it is, or NO_HOLDER */
	double rate;    /* probes a second that pass it */
	uint64_t passed_ns; /* the latest; 0 if none ever did */
	uint32_t fault;     /* the id of the open fault that suspects it or holds it up, or 0 */
	enum link_warning warning;
};

struct link_coverage coverage_of_link(const struct locator *locator, uint32_t link,
                                      uint64_t now_ns);
const char *link_state_name(enum link_state state);

/* Why a NIC cannot be seen, wholly or in part. */
enum nic_sight {
	NIC_SEEN,
	NIC_REPLIES_ELSEWHERE, /* it receives, but its host answers through another NIC */
	NIC_SILENT_BESIDE_OTHERS,
	NIC_SILENT,
	NIC_STALE,
	NIC_NO_PLANE,
	NIC_NO_CABLE,
	NIC_SIGHTS,
};

enum nic_sight coverage_of_nic(const struct locator *locator, uint32_t nic, uint64_t now_ns);
/* Whether it is a NIC to be probed, and not one of a probe server. */
bool coverage_counts_nic(const struct locator *locator, uint32_t nic);

struct coverage {
	uint32_t links, links_covered; /* directed, between switches */
	uint32_t nics, nics_covered;
};
