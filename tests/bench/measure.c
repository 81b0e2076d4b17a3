#include "tests/bench/measure.h"

#include <sched.h>
#include <stdlib.h>

#include "common/port/eal.h"
#include "common/service/clock.h"
#include "common/service/log.h"

#define RUNS 5

void measure_fail(const char *claim)
{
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
static double run_for(uint64_t run_ns, unsigned (*round)(void *context), void *context)
{
	uint64_t start_ns = clock_now_ns(), spent_ns, frames = 0;

	while ((spent_ns = clock_now_ns() - start_ns) < run_ns)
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
	const char *quick = getenv("FAULTLINE_BENCH_QUICK");
	uint64_t run_ns = quick && *quick == '1' ? NS_PER_S / 4 : NS_PER_S;
	double rates[RUNS], frames = 0;

	run_for(run_ns, round, context);

	uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	for (unsigned i = 0; i < RUNS; i++) {
		rates[i] = run_for(run_ns, round, context);
		frames += rates[i] * (double)run_ns / 1e3;
	}
	cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	qsort(rates, RUNS, sizeof(*rates), compare_rates);
	log_info("%.2f to %.2f Mpps, %.1f ns of CPU time each", rates[0], rates[RUNS - 1],
	         (double)cpu_ns / frames);
	return rates[RUNS / 2];
}
