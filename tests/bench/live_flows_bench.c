/* The localizer's table with a million live flows: its memory, its speed, and a query's time. */
#include <stdio.h>
#include <sys/resource.h>

#include "common/service/clock.h"
#include "lab/clos.h"
#include "localizer/store/live_flows.h"
#include "tests/bench/flow_sample.h"

#define FLOWS 1000000
#define INTERVALS 3
#define LISTED 100

static void print_row(const char *name, const char *unit, double value)
{
	printf("{\"name\": \"live-flows.%s\", \"unit\": \"%s\", \"ours\": %.3g, \"peer\": null, "
	       "\"ratio\": null, \"method\": \"a million generated flows of three hops\"}\n",
	       name, unit, value);
}

static bool measure(struct live_flows *flows, const struct reporter *reporter)
{
	struct flow_query query = FLOW_QUERY_ALL;
	struct flow_record record;
	struct rusage usage;
	uint64_t began_ns = clock_now_ns();
	size_t total;

	for (uint32_t i = 0; i < INTERVALS * FLOWS; i++) {
		flow_sample(reporter->topology, i % FLOWS, 1 + i / FLOWS, &record);
		live_flows_add(flows, &record);
	}

	uint64_t filled_ns = clock_now_ns();

	query.limit = LISTED;

	json_t *list = live_flows_list(flows, reporter, &query, record.made_ns, &total);
	bool complete = total == FLOWS && json_array_size(list) == LISTED;

	print_row("query", "s", (double)(clock_now_ns() - filled_ns) / NS_PER_S);
	print_row("records", "M/s", 1e3 * INTERVALS * FLOWS / (double)(filled_ns - began_ns));
	getrusage(RUSAGE_SELF, &usage);
	print_row("memory", "MiB", (double)usage.ru_maxrss / 1024);
	json_decref(list);
	return complete;
}

int main(void)
{
	struct error error;
	struct reporter reporter = {0};
	json_t *document = clos_topology(&CLOS_DEFAULT, &error);
	struct topology *topology =
		document ? topology_from_json(document, ADDRESSES_REQUIRED, &error) : NULL;
	struct live_flows *flows =
		topology ? live_flows_new(topology, FLOWS, 120 * NS_PER_S) : NULL;
	bool done =
		flows && reporter_init(&reporter, topology, 0) == 0 && measure(flows, &reporter);

	if (!done)
		fprintf(stderr, "live_flows_bench: the table did not hold and list every flow\n");
	live_flows_free(flows);
	reporter_fini(&reporter);
	topology_free(topology);
	json_decref(document);
	return !done;
}
