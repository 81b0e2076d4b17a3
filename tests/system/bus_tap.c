/* Stands in for the localizer, and prints each report of the collector as a line of JSON. */
#include <inttypes.h>
#include <stdio.h>

#include "common/bus/bus.h"
#include "common/service/service.h"

static void print_report(unsigned plane, const struct collector_report *report)
{
	printf("{\"plane\": %u, \"answered\": %" PRIu64 ", \"lost\": %" PRIu64
	       ", \"void\": %" PRIu64 ", \"not_gre\": %" PRIu64 ", \"missed\": %" PRIu64 "}\n",
	       plane, report->results[RESULT_ANSWERED], report->results[RESULT_LOST],
	       report->results[RESULT_VOID], report->port.drops[DROP_NOT_GRE],
	       report->frames_missed);
	fflush(stdout);
}

static int run(const struct config *config, struct error *error)
{
	struct bus_listener *listener = bus_listen(config->state_dir, BUS_LOCALIZER,
	                                           config->topology, config->n_planes, error);

	while (listener && !service_stopping()) {
		const struct batch *batch = bus_receive(listener, 100);

		if (batch && batch->header.type == RECORD_COLLECTOR_REPORT && batch->header.count)
			print_report(batch->header.plane, (const void *)batch->records);
	}

	int status = listener ? 0 : -1;

	bus_listener_free(listener);
	return status;
}

int main(int argc, char **argv)
{
	return service_main(&(struct service){.summary = "For tests.", .run = run}, argc, argv);
}
