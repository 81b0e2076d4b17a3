/* Where a service's extra threads run. */
#pragma once

#include "common/service/config.h"

/*
 * A new thread calls this before it writes to its tables, so that they come from its own node. It
 * moves to its entry of worker_cpus if there is one, and otherwise to any CPU of the NUMA node,
 * which is -1 if unknown. A failure is logged, and the thread stays where it is.
 */
void placement_settle(const struct dpdk_config *config, int numa_node, unsigned thread);
