#include "tests/bench/footprint.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/collector.h"
#include "common/service/clock.h"
#include "localizer/daemon/handoff.h"
#include "localizer/daemon/tracer.h"
#include "localizer/report/snapshot.h"
#include "localizer/store/path_log.h"
#include "localizer/store/store.h"
#include "prober/prober.h"
#include "tests/bench/measure.h"

static size_t status_bytes(const char *key)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];
	size_t bytes = 0;

	while (status && fgets(line, sizeof(line), status))
		if (strncmp(line, key, strlen(key)) == 0)
			bytes = 1024 * strtoull(line + strlen(key), NULL, 10);
	measure_require(bytes > 0, "the kernel tells a process's memory");
	fclose(status);
	return bytes;
}

/* This counts tables from mmap() as well as those from malloc(). */
static size_t allocated_bytes(void)
{
	return status_bytes("VmData:") - mallinfo2().fordblks;
}

struct load_cost footprint_of_loading(const char *path)
{
	uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	struct error error;
	struct topology *topology = topology_load(path, ADDRESSES_REQUIRED, &error);
	struct load_cost cost = {(double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * 1e-9,
	                         status_bytes("VmHWM:"), status_bytes("VmRSS:")};

	measure_require(topology, "the topology file loads");
	topology_free(topology);
	return cost;
}

static size_t prober_bytes(const struct scenario *scenario)
{
	size_t before = allocated_bytes();
	struct prober *prober =
		prober_new(scenario->topology, scenario->planes, (struct prober_sinks){0}, 1, 1);
	size_t bytes = allocated_bytes() - before;

	measure_require(prober, "the prober starts");
	prober_free(prober);
	return bytes;
}

static size_t collector_bytes(const struct scenario *scenario)
{
	size_t before = allocated_bytes();
	struct collector *collector = collector_new(scenario->topology, scenario->planes,
	                                            (struct collector_sinks){0}, 1, 1);
	size_t bytes = allocated_bytes() - before;

	measure_require(collector, "the collector starts");
	collector_free(collector);
	return bytes;
}

static size_t localizer_bytes(const struct scenario *scenario, const char *folder)
{
	const struct topology *topology = scenario->topology;
	struct locator_settings settings = {topology, scenario->planes, .n_planes = 1};
	size_t before = allocated_bytes();
	struct locator *locator = locator_new(&settings, (struct locator_sinks){0}, 1);
	struct tracer *tracer =
		tracer_new(topology, scenario->planes, 1, (struct batch_sink){0}, 1);
	struct handoff *handoff = handoff_new();
	struct path_log *paths = path_log_new();
	struct reporter reporter;
	struct snapshot snapshot;
	struct error error;
	bool ready = !reporter_init(&reporter, topology, 0) && !snapshot_init(&snapshot, topology);
	struct store *store = ready ? store_open(&reporter, folder, false, &error) : NULL;
	size_t bytes = allocated_bytes() - before;

	measure_require(locator && tracer && handoff && paths && store, "the localizer starts");
	store_close(store);
	snapshot_fini(&snapshot);
	reporter_fini(&reporter);
	path_log_free(paths);
	handoff_free(handoff);
	tracer_free(tracer);
	locator_free(locator);
	return bytes;
}

struct table_bytes footprint_of_tables(const struct scenario *scenario, const char *folder)
{
	return (struct table_bytes){prober_bytes(scenario), collector_bytes(scenario),
	                            localizer_bytes(scenario, folder)};
}
