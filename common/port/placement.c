#include "common/port/placement.h"

#include <numa.h>
#include <sched.h>

#include "common/service/log.h"

/* With "cpu", the thread has inherited the one CPU of the thread that owns the ports. */
void placement_settle(const struct dpdk_config *config, int numa_node, unsigned thread)
{
	cpu_set_t only;

	if (thread < config->n_worker_cpus) {
		CPU_ZERO(&only);
		CPU_SET(config->worker_cpus[thread], &only);
		if (sched_setaffinity(0, sizeof(only), &only))
			log_warning("worker_cpus: CPU %u is absent or closed to this service; "
			            "choose another",
			            config->worker_cpus[thread]);
	} else if (numa_node >= 0 || config->cpu != NONE) {
		if (numa_available() < 0 || numa_run_on_node(numa_node))
			log_warning(
				"cannot move a worker to its port's NUMA node; set worker_cpus");
	}
}
