#include "tests/bench/measure.h"

#include <sched.h>
#include <stdlib.h>

#include "common/port/eal.h"
#include "common/service/clock.h"
#include "common/service/log.h"

#define RUNS 5

void measure_require(bool holds, const char *claim)
{
	if (holds)
		return;
	log_error("not true: %s", claim);
	exit(EXIT_FAILURE);
}

struct port *measure_open_port(const struct port_config *config)
{
	struct dpdk_config process = {.ports = {*config}, .cpu = sched_getcpu()};
	struct error error;
	struct port *port = eal_start(&process, 1, &error) ? NULL : port_open(config, 0, &error);

	if (!port) {
		log_error("%s", error.text);
		exit(EXIT_FAILURE);
	}
	return port;
}

/* Reads the clock in every round, as the services' loop does. */
static double run_for_a_second(unsigned (*round)(void *context), void *context)
{
	uint64_t start_ns = clock_now_ns(), spent_ns, frames = 0;

	while ((spent_ns = clock_now_ns() - start_ns) < NS_PER_S)
		frames += round(context);
	return (double)frames * 1e3 / (double)spent_ns;
}

static int compare_rates(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

double measure_mpps(unsigned (*round)(void *context), void *context)
{
	double rates[RUNS];

	run_for_a_second(round, context);
	for (unsigned i = 0; i < RUNS; i++)
		rates[i] = run_for_a_second(round, context);
	qsort(rates, RUNS, sizeof(*rates), compare_rates);
	log_info("%.2f to %.2f Mpps", rates[0], rates[RUNS - 1]);
	return rates[RUNS / 2];
}
