/* Describes a Clos fabric as a topology file, for the lab, the simulator and the benchmarks. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/base/error.h"

#define CLOS_NICS_MAX 262144
#define CLOS_FIRST_SWITCH_ADDRESS 0xc6120001U /* 198.18.0.1 */
#define CLOS_FIRST_PROBE_ADDRESS 0xc613c802U  /* 198.19.200.2 */
#define CLOS_FIRST_NIC_ADDRESS 0x0a000002U    /* 10.0.0.2 */

struct clos {
	uint32_t planes;   /* separate fabrics; every host has `rails` NICs in each */
	uint32_t pods;     /* in a plane */
	uint32_t leaves;   /* in a pod */
	uint32_t spines;   /* in a pod, each cabled to all its leaves */
	uint32_t cores;    /* above the n-th spines of all pods; 0 for two tiers */
	uint32_t parallel; /* cables between two neighbouring switches */
	uint32_t hosts;    /* on a leaf */
	uint32_t rails;    /* a host's NICs go to this many neighbouring leaves */
};

/* Three tiers: ten switches, 48 directed links between them, and four hosts with two NICs. */
#define CLOS_DEFAULT                  \
	((struct clos){.planes = 1,   \
	               .pods = 2,     \
	               .leaves = 2,   \
	               .spines = 2,   \
	               .cores = 1,    \
	               .parallel = 2, \
	               .hosts = 2,    \
	               .rails = 2})

/*
 * Switches are leafN, spineN and coreN, with ports swpN of index 100 + N, and all decapsulate.
 * Hosts are gpu01 onward, with NICs ethN. The host "probe" has probeP and mirrorP on the first leaf
 * of plane P. Each NIC has the second address of its own /30.
 *
 * Returns a new reference, or NULL with a message in *error.
 */
json_t *clos_topology(const struct clos *clos, struct error *error);
/* Likewise with "probe2" and "probe3", evenly along the leaves. Their NICs' numbers count on. */
json_t *clos_topology_with_servers(const struct clos *clos, uint32_t n_servers,
                                   struct error *error);
