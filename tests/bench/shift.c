#include "tests/bench/shift.h"

#include <stdlib.h>

#include "common/service/clock.h"
#include "common/service/log.h"
#include "localizer/report/status_report.h"
#include "tests/bench/measure.h"

#define DAEMON_TICK_NS (20 * NS_PER_MS)
#define STATUS_LIMIT 100

static uint64_t cpu_ns(void)
{
	return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void on_fault(void *context, const struct fault *fault)
{
	struct shift *shift = context;

	measure_require(fault->id <= SHIFT_FAULTS_MAX, "the faults can be counted");

	struct fault *known = &shift->faults[fault->id - 1];

	if (known->diagnosis.kind != fault->diagnosis.kind ||
	    !suspects_equal(&known->suspects, &fault->suspects))
		shift->named_ns[fault->id - 1] = shift->world->now_ns;
	*known = *fault;
	shift->n_faults = MAX_OF(shift->n_faults, fault->id);
	handoff_put_fault(shift->handoff, fault);
}

static void on_path(void *context, const struct path_record *record, unsigned plane)
{
	(void)plane;
	handoff_put_path(((struct shift *)context)->handoff, record);
}

struct shift *shift_new(const struct scenario *scenario, const char *folder)
{
	struct shift *shift = calloc(1, sizeof(*shift));
	struct error error;

	measure_require(shift, "the faults fit in memory");
	measure_require(!reporter_init(&shift->reporter, scenario->topology, 0) &&
	                        !snapshot_init(&shift->snapshot, scenario->topology),
	                "the reports fit in memory");
	shift->store = store_open(&shift->reporter, folder, false, &error);
	shift->handoff = handoff_new();
	shift->paths = path_log_new();
	shift->world =
		world_new(scenario, (struct world_observer){on_fault, on_path, cpu_ns, shift});
	measure_require(shift->store && shift->handoff && shift->paths && shift->world,
	                "the simulation starts");
	return shift;
}

void shift_free(struct shift *shift)
{
	world_free(shift->world);
	path_log_free(shift->paths);
	handoff_free(shift->handoff);
	store_close(shift->store);
	snapshot_fini(&shift->snapshot);
	reporter_fini(&shift->reporter);
	free(shift);
}

static void keep_records(struct shift *shift)
{
	struct path_record record;
	struct fault fault;

	while (handoff_take_fault(shift->handoff, &fault))
		store_put_fault(shift->store, &fault);
	store_tick(shift->store);
	while (handoff_take_path(shift->handoff, &record))
		path_log_add(shift->paths, &record);
}

static void answer_status(struct shift *shift)
{
	const struct world *world = shift->world;

	for (uint32_t i = 0; snapshot_take(&shift->snapshot, world->locator, i, world->now_ns);)
		i++;
	json_decref(report_status(&shift->reporter, &shift->snapshot, STATUS_LIMIT));
}

static void run_as_localizer(struct shift *shift, void (*work)(struct shift *))
{
	enum world_part before = world_run_part(shift->world, PART_LOCALIZER);

	work(shift);
	world_run_part(shift->world, before);
}

void shift_run_second(struct shift *shift, struct load *load)
{
	struct world *world = shift->world;
	double spent[WORLD_PARTS];

	world_run_part(world, PART_FABRIC);
	memset(world->spent, 0, sizeof(world->spent));
	world->copies = world->copy_bytes = 0;
	for (uint64_t end_ns = world->now_ns + NS_PER_S; world->now_ns < end_ns;) {
		world_run_until(world, world->now_ns + DAEMON_TICK_NS);
		run_as_localizer(shift, keep_records);
	}
	run_as_localizer(shift, answer_status);
	shift->coverage = snapshot_totals(&shift->snapshot, world->scenario->topology).coverage;
	load->seconds++;
	load->copies += world->copies;
	load->copy_bytes += world->copy_bytes;
	for (unsigned part = 0; part < WORLD_PARTS; part++) {
		spent[part] = (double)world->spent[part] * 1e-9;
		load->total[part] += spent[part];
		load->worst[part] = MAX_OF(load->worst[part], spent[part]);
	}
	log_info("second %.0f: prober %.3f s, collector %.3f s, localizer %.3f s, model %.2f s; "
	         "%u of %u links between switches covered",
	         shift_seconds(shift), spent[PART_PROBER], spent[PART_COLLECTOR],
	         spent[PART_LOCALIZER], spent[PART_FABRIC], shift->coverage.links_covered,
	         shift->coverage.links);
}

double shift_seconds(const struct shift *shift)
{
	return (double)(shift->world->now_ns - SCENARIO_START_NS) * 1e-9;
}
