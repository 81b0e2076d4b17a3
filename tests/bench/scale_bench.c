/*
 * Watches a three-tier fabric from a cold start through ever larger faults, on virtual time.
 *
 *   scale_bench write FOLDER PODS WIDTH   writes the topology; a switch has 2 * WIDTH ports
 *   scale_bench watch FOLDER PODS WIDTH   prints the figures as JSON; exits 1 on a wrong verdict
 */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/service/log.h"
#include "lab/clos.h"
#include "tests/bench/footprint.h"
#include "tests/bench/measure.h"
#include "tests/bench/shift.h"

#define WARM_UP_S_MAX 32
#define LINK_PROBES_PER_S 4
#define RATE_WINDOW_S 4
#define INCIDENT_S 3
#define INCIDENT_S_MAX 12
#define HANDFUL 5
#define SILENT_LOSS 0.05
#define BACKGROUND_LOSS 1e-6
#define WIRE_BYTES 24 /* beside a frame: its CRC, preamble and gap */
#define MIB (1024.0 * 1024)

struct bench {
	struct clos clos;
	struct scenario *scenario;
	struct shift *shift;
	json_t *figures;
	bool wrong;
};

static void note(json_t *object, const char *key, double value)
{
	json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

static void expect(struct bench *bench, bool holds, const char *claim)
{
	if (!holds)
		log_error("not true: %s", claim);
	bench->wrong |= !holds;
}

/* Returns the phase's object, for further figures. */
static json_t *note_phase(struct bench *bench, const char *name, const struct load *load)
{
	static const char *const parts[WORLD_PARTS] = {"model", "prober", "collector", "localizer"};
	json_t *phase = json_object();

	for (unsigned part = 0; part < WORLD_PARTS; part++)
		json_object_set_new(phase, parts[part],
		                    json_pack("{sf sf}", "mean", load->total[part] / load->seconds,
		                              "worst", load->worst[part]));
	note(phase, "copies_per_s", (double)load->copies / load->seconds);
	note(phase, "mirror_gbit_s",
	     (double)(load->copy_bytes + WIRE_BYTES * load->copies) * 8e-9 / load->seconds);
	json_object_set_new(json_object_get(bench->figures, "phases"), name, phase);
	return phase;
}

/* The least that any link has passed since `before`, which is brought up to date. */
static uint32_t fewest_passes(const struct bench *bench, uint32_t *before)
{
	const struct topology *topology = bench->scenario->topology;
	uint32_t fewest = UINT32_MAX;

	for (uint32_t link = 0; link < topology->n_links; link++) {
		uint32_t passed = bench->shift->world->locator->health.segments[link].passed;

		/* No probe is addressed to the collector. */
		if (topology->links[link].nic != bench->scenario->planes[0].collector_nic)
			fewest = MIN_OF(fewest, passed - before[link]);
		before[link] = passed;
	}
	return fewest;
}

/* Runs until every link is covered, and probed as often as the target asks. */
static void start_cold(struct bench *bench)
{
	uint32_t *passes = calloc(bench->scenario->topology->n_links, sizeof(*passes));
	const struct coverage *coverage = &bench->shift->coverage;
	double covered_s = NAN, least_rate = 0;
	struct load load = {0};

	measure_require(passes, "the counts fit in memory");
	while (least_rate < LINK_PROBES_PER_S && load.seconds < WARM_UP_S_MAX) {
		shift_run_second(bench->shift, &load);
		if (isnan(covered_s) && coverage->links_covered == coverage->links &&
		    coverage->nics_covered == coverage->nics)
			covered_s = load.seconds;
		if (load.seconds % RATE_WINDOW_S == 0) {
			least_rate = (double)fewest_passes(bench, passes) / RATE_WINDOW_S;
			log_info("every link had at least %.1f probes a second", least_rate);
		}
	}
	free(passes);
	note_phase(bench, "cold_start", &load);
	note(bench->figures, "covered_s", covered_s);
	note(bench->figures, "least_link_rate", least_rate);
	note(bench->figures, "full_rate_s", load.seconds);
	expect(bench, least_rate >= LINK_PROBES_PER_S, "every link is probed four times a second");
	expect(bench, bench->shift->n_faults == 0, "a healthy fabric has no fault");
}

static uint32_t node_named(const struct bench *bench, const char *role, uint32_t number)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%u", role, number);
	return topology_find_node(bench->scenario->topology, name);
}

static struct component link_between(const struct bench *bench, uint32_t from, uint32_t to)
{
	return (struct component){COMPONENT_LINK,
	                          topology_segment_between(bench->scenario->topology, from, to)};
}

static struct defect *inject(struct bench *bench, enum effect effect, struct component component,
                             uint32_t count)
{
	struct world *world = bench->shift->world;
	struct defect defect = defect_on(effect, component, world->now_ns);

	defect.n_components = count;
	measure_require(fabric_add_defect(world->fabric, &defect) == 0, "the fault is injected");
	return &world->fabric->defects[world->fabric->n_defects - 1];
}

/* Seconds until an open fault of this kind named that component and no other; NAN if none has. */
static double named_after_s(const struct shift *shift, const struct defect *defect,
                            enum fault_kind kind)
{
	for (const struct fault *fault = shift->faults; fault < shift->faults + shift->n_faults;
	     fault++)
		if (fault->open && fault->diagnosis.kind == kind && fault->suspects.count == 1 &&
		    component_equal(fault->suspects.list[0], defect->component))
			return (double)(shift->named_ns[fault->id - 1] - defect->start_ns) * 1e-9;
	return NAN;
}

static void run_seconds(struct bench *bench, unsigned seconds, struct load *load)
{
	while (seconds--)
		shift_run_second(bench->shift, load);
}

/* These stay for the rest of the run, in the half of the fabric that survives it. */
static void break_links(struct bench *bench)
{
	const struct topology *topology = bench->scenario->topology;
	uint32_t width = bench->clos.leaves;
	uint32_t leaf = node_named(bench, "leaf", width + 3);
	uint32_t spine = node_named(bench, "spine", width + 5);
	uint32_t core = node_named(bench, "core", 5 * width + 2);
	struct component nic = {COMPONENT_NIC, topology->n_nics / 4};
	struct defect *hole = inject(bench, EFFECT_DROP, link_between(bench, spine, core), 1);
	struct defect *lossy = inject(bench, EFFECT_DROP, link_between(bench, leaf, spine + 1), 1);
	struct defect *dead = inject(bench, EFFECT_DEAD, nic, 1);
	struct load load = {0};

	lossy->share = SILENT_LOSS;
	run_seconds(bench, INCIDENT_S, &load);
	while (isnan(named_after_s(bench->shift, lossy, KIND_LOSS)) &&
	       load.seconds < INCIDENT_S_MAX)
		run_seconds(bench, 1, &load);

	json_t *phase = note_phase(bench, "faults", &load);
	double hole_s = named_after_s(bench->shift, hole, KIND_BLACKHOLE);
	double lossy_s = named_after_s(bench->shift, lossy, KIND_LOSS);
	double dead_s = named_after_s(bench->shift, dead, KIND_UNREACHABLE);

	note(phase, "black_hole_s", hole_s);
	note(phase, "loss_s", lossy_s);
	note(phase, "dead_nic_s", dead_s);
	expect(bench, !isnan(hole_s + lossy_s + dead_s) && bench->shift->n_faults == 3,
	       "a black hole, a lossy link and a dead NIC are named, and nothing else");
}

/* One of the prober's own pod, which carries far more probes and copies than any other. */
static void kill_spine(struct bench *bench)
{
	struct component spine = {COMPONENT_SWITCH, node_named(bench, "spine", 2)};
	struct defect *dead = inject(bench, EFFECT_DEAD, spine, 1);
	uint32_t before = bench->shift->n_faults;
	struct load load = {0};

	run_seconds(bench, 2 * INCIDENT_S, &load);

	json_t *phase = note_phase(bench, "dead_spine", &load);
	double named_s = named_after_s(bench->shift, dead, KIND_BLACKHOLE);

	note(phase, "named_s", named_s);
	note(phase, "faults", bench->shift->n_faults - before);
	expect(bench, !isnan(named_s), "the dead spine is named");
	expect(bench, bench->shift->n_faults - before <= HANDFUL, "it makes a handful of faults");
}

static bool is_dead(const struct fabric *fabric, struct component suspect)
{
	for (const struct defect *defect = fabric->defects;
	     defect < fabric->defects + fabric->n_defects; defect++)
		if (defect->effect == EFFECT_DEAD && suspect.type == defect->component.type &&
		    suspect.id - defect->component.id < defect->n_components)
			return true;
	return false;
}

/* In each lost pod, the dead spine had cut off one switch before, which need not count again. */
static bool describes_outage(const struct bench *bench, const struct fault *fault, uint32_t n_dead)
{
	const struct fabric *fabric = bench->shift->world->fabric;
	uint32_t counted = fault->extent.switches + fault->extent.cut_off;

	for (uint32_t i = 0; i < fault->suspects.count; i++)
		if (!is_dead(fabric, fault->suspects.list[i]))
			return false;
	return fault->open && counted <= n_dead && counted >= n_dead - bench->clos.pods / 2;
}

/* The leaves and spines of the last pods. */
static void kill_half(struct bench *bench)
{
	const struct shift *shift = bench->shift;
	uint32_t count = bench->clos.pods / 2 * bench->clos.leaves, before = shift->n_faults;
	uint32_t first = bench->clos.pods * bench->clos.leaves - count;
	struct component leaves = {COMPONENT_SWITCH, node_named(bench, "leaf", first)};
	struct component spines = {COMPONENT_SWITCH, node_named(bench, "spine", first)};
	uint64_t start_ns = inject(bench, EFFECT_DEAD, leaves, count)->start_ns;
	struct load load = {0};
	double named_s = NAN;

	inject(bench, EFFECT_DEAD, spines, count);
	run_seconds(bench, 2 * INCIDENT_S, &load);
	for (uint32_t i = before; i < shift->n_faults; i++) {
		const struct fault *fault = &shift->faults[i];

		if (describes_outage(bench, fault, 2 * count))
			named_s = (double)(fault->located_ns - start_ns) * 1e-9;
	}

	json_t *phase = note_phase(bench, "half_lost", &load);

	note(phase, "named_s", named_s);
	note(phase, "faults", shift->n_faults - before);
	expect(bench, !isnan(named_s), "one fault counts the switches of the lost half");
	expect(bench, shift->n_faults - before <= HANDFUL, "it makes a handful of faults");
}

static void note_footprint(struct bench *bench, struct load_cost loading, struct table_bytes tables)
{
	bench->figures = json_pack(
		"{si si si sf s{sf sf sf sf sf} s{}}", "nics",
		bench->clos.pods * bench->clos.leaves * bench->clos.hosts, "links",
		bench->scenario->topology->n_links, "probes_per_s", bench->scenario->planes[0].rate,
		"load_s", loading.cpu_s, "mib", "loading", (double)loading.peak_bytes / MIB,
		"topology", (double)loading.kept_bytes / MIB, "prober", (double)tables.prober / MIB,
		"collector", (double)tables.collector / MIB, "localizer",
		(double)tables.localizer / MIB, "phases");
}

static int watch(struct bench *bench, const char *folder, const char *path)
{
	struct load_cost loading = footprint_of_loading(path);
	json_t *settings =
		json_pack("{ss sf}", "topology", path, "background_loss", BACKGROUND_LOSS);
	const char *seed = getenv("FAULTLINE_BENCH_SEED");
	struct error error;

	bench->scenario = scenario_from_json(settings, ".", &error);
	json_decref(settings);
	measure_require(bench->scenario, "the scenario is valid");
	bench->scenario->seed = seed ? strtoull(seed, NULL, 10) : 1;
	note_footprint(bench, loading, footprint_of_tables(bench->scenario, folder));
	bench->shift = shift_new(bench->scenario, folder);
	start_cold(bench);
	break_links(bench);
	kill_spine(bench);
	kill_half(bench);
	json_dumpf(bench->figures, stdout, REPORT_DUMP_FLAGS);
	json_decref(bench->figures);
	shift_free(bench->shift);
	scenario_free(bench->scenario);
	return bench->wrong;
}

/* In a process of its own, so that the watch starts with an unused heap. */
static int write_topology(const struct clos *clos, const char *path)
{
	struct error error;
	json_t *document = clos_topology(clos, &error);

	measure_require(document && json_dump_file(document, path, JSON_INDENT(1)) == 0,
	                "the topology is written");
	json_decref(document);
	return 0;
}

int main(int argc, char **argv)
{
	char path[PATH_MAX];

	measure_require(argc == 5, "the arguments are write or watch, FOLDER, PODS and WIDTH");

	uint32_t pods = strtoul(argv[3], NULL, 10), width = strtoul(argv[4], NULL, 10);
	struct bench bench = {.clos = {.planes = 1,
	                               .pods = pods,
	                               .leaves = width,
	                               .spines = width,
	                               .cores = width,
	                               .parallel = 1,
	                               .hosts = width,
	                               .rails = 8}};

	measure_require(pods >= 4 && width >= 8, "there are at least 4 pods of width 8");
	snprintf(path, sizeof(path), "%s/topology.json", argv[2]);
	return strcmp(argv[1], "write") == 0 ? write_topology(&bench.clos, path)
	                                     : watch(&bench, argv[2], path);
}
