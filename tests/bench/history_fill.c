/*
 * Writes a fabric of 8,192 NICs, its configuration and a history of so many made-up faults over a
 * year, for history_bench. usage: history_fill FOLDER FAULTS PORT
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/service/clock.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/fault_sketch.h"
#include "localizer/store/database.h"
#include "localizer/store/fault_rows.h"
#include "localizer/store/schema.h"
#include "tests/bench/history_fabric.h"

/* So many are worded by the reporter. The rest are copies with other ids, times, jobs and costs. */
#define ORIGINALS 20000
#define OPEN 20

static void require(bool holds, const char *problem)
{
	if (holds)
		return;
	fprintf(stderr, "history_fill: %s\n", problem);
	exit(1);
}

static json_t *describe_port(const struct topology *topology, const char *name, const char *port)
{
	uint32_t address =
		topology->nics[topology->links[topology_find_port(topology, name)].nic].address;
	char own[IPV4_TEXT_SIZE], gateway[IPV4_TEXT_SIZE];

	return json_pack("{ss so ss}", "port", port, "address",
	                 json_sprintf("%s/30", text_from_ipv4(address, own)), "gateway",
	                 text_from_ipv4(address - 1, gateway));
}

static void write_config(const struct topology *topology, const char *port)
{
	json_t *config =
		json_pack("{ss ss s{so} so so s{si}}", "topology", "topology.json", "state_dir",
	                  "state", "api", "listen", json_sprintf("127.0.0.1:%s", port), "prober",
	                  report_set(describe_port(topology, "probe:probe0", "probe0"), "dscp",
	                             json_integer(5)),
	                  "collector", describe_port(topology, "probe:mirror0", "mirror0"),
	                  "localizer", "history_mib", 65536);

	require(json_dump_file(config, "faultline.json", 0) == 0, "cannot write the configuration");
	json_decref(config);
}

static struct fault draw_fault(const struct topology *topology, struct random *random)
{
	static const enum fault_kind kinds[] = {KIND_LOSS, KIND_LOSS,      KIND_LOSS,    KIND_DOWN,
	                                        KIND_FLAP, KIND_BLACKHOLE, KIND_LATENCY, KIND_DOWN};
	/* A tenth of them fall on a few bad cables. */
	uint32_t link = random_below(random, 10) ? random_below(random, topology->n_links)
	                                         : random_below(random, 64) * 97;
	struct fault fault = {
		.revision = 3,
		.diagnosis = {kinds[random_below(random, ARRAY_SIZE(kinds))], .detail = 900},
		.suspects = {.list = {suspect_of_link(topology, link)}, .count = 1},
		.confidence = 0.999,
		.loss = random_unit(random),
		.outages = 3,
		.proof = {.lost = 40, .passed = 90, .lost_in_burst = 30, .siblings_passed = 200},
		.has_example = true,
		.example = {.probe.key.via = {NO_SWITCH, NO_SWITCH},
	                    .path.n_hops = 8,
	                    .seen = 7,
	                    .stray.from = NONE,
	                    .reason = PATH_LOST}};

	if (random_below(random, 1000) == 0)
		fault.diagnosis.kind = KIND_CORRUPTION;
	for (unsigned i = 0; i < fault.example.path.n_hops; i++) {
		uint32_t hop = i == 3 ? link : random_below(random, topology->n_links);

		fault.example.path.hops[i] = (struct hop){hop, topology->links[hop].to};
	}
	return fault;
}

/* One job runs all year and meets a third of the faults. The others are short. */
static json_t *add_job(json_t *json, struct random *random)
{
	json_t *name = random_below(random, 3)
	                       ? json_sprintf("run-0-%u", random_below(random, HISTORY_RUNS))
	                       : json_string("pretrain");
	json_t *cost =
		json_pack("{so ss sb}", "gpu_hours", report_rounded(100 * random_unit(random), 4),
	                  "basis", "measured", "shared", false);

	json = report_set(json, "jobs",
	                  json_pack("[{so ss s[iiii] si si sO}]", "name", name, "relation",
	                            "possible", "ranks", 3, 11, 35, 43, "rank_count", 4, "gpus",
	                            512, "cost", cost));
	json = report_set(report_set(json, "cost", cost), "acknowledged", json_null());
	return report_set(json, "silenced", json_null());
}

static void put(struct sql *sql, const struct reporter *reporter, struct random *random,
                uint32_t id, uint64_t began_ns, bool open)
{
	struct fault fault = draw_fault(reporter->topology, random);
	/* Most last minutes, and one in 5,000 up to a week. */
	uint32_t lasted_s =
		10 + random_below(random, random_below(random, 5000) ? 1800 : 7 * 86400);

	fault.id = id;
	fault.open = open;
	fault.first_seen_ns = fault.located_ns = began_ns;
	fault.closed_ns = began_ns + lasted_s * NS_PER_S;

	json_t *json = add_job(report_fault(reporter, &fault, NULL), random);
	json_t *terms = fault_terms(reporter->topology, json), *sketch = fault_sketch(&fault);

	fault_rows_put(sql, json, terms, sketch);
	json_decref(sketch);
	json_decref(terms);
	json_decref(json);
}

#define TIME_OF(column) "strftime('%Y-%m-%dT%H:%M:%fZ', (" column " + ?2) / 1e9, 'unixepoch')"
#define RENAMED(column) "replace(" column ", 'run-0-', 'run-' || ?4 || '-')"

static void copy(struct sql *sql, uint32_t done, uint32_t count, uint64_t step_ns)
{
	sql_run(sql,
	        "INSERT INTO faults SELECT id + ?1, kind, first_ns + ?2, closed_ns + ?2,"
	        " gpu_hours + ?4, gpus_observed, gpus, " RENAMED(
			"terms") ", NULL, json_set(" RENAMED("document") ", '$.id', id + ?1, "
	                                                                 "'$.cost.gpu_hours', "
	                                                                 "gpu_hours + ?4,"
	                                                                 " '$.first_seen',"
	                                                                 " " TIME_OF(
										 "first_ns") ","
	                                                                                     " "
	                                                                                     "'"
	                                                                                     "$"
	                                                                                     "."
	                                                                                     "l"
	                                                                                     "o"
	                                                                                     "c"
	                                                                                     "a"
	                                                                                     "t"
	                                                                                     "e"
	                                                                                     "d"
	                                                                                     "_"
	                                                                                     "a"
	                                                                                     "t"
	                                                                                     "'"
	                                                                                     ","
	                                                                                     " " TIME_OF("first_ns") ", '$.closed_at', " TIME_OF(
												     "closed_ns") ") FROM faults WHERE id <= ?3",
	        SQL_INT(done), SQL_INT(done * step_ns), SQL_INT(count), SQL_INT(done / ORIGINALS));
}

struct plan {
	struct reporter reporter;
	uint32_t count;
};

static void fill(const struct plan *plan, struct sql *sql)
{
	uint64_t now_ns = clock_to_unix_ns(clock_now_ns());
	uint64_t step_ns = HISTORY_SPAN_S * NS_PER_S / plan->count;
	struct random random = {1};
	uint32_t done = 0;

	sql_script(sql, "PRAGMA cache_size = -500000");
	for (; done < MIN_OF(plan->count, ORIGINALS); done++)
		put(sql, &plan->reporter, &random, done + 1,
		    now_ns - HISTORY_SPAN_S * NS_PER_S + done * step_ns, false);
	for (; done < plan->count; done += ORIGINALS)
		copy(sql, done, MIN_OF(plan->count - done, ORIGINALS), step_ns);
	for (uint32_t i = 1; i <= OPEN; i++)
		put(sql, &plan->reporter, &random, plan->count + i, now_ns, true);
	sql_run(sql, "UPDATE marks SET next_fault_id = ?1", SQL_INT(plan->count + OPEN + 1));
}

int main(int argc, char **argv)
{
	static struct database database;
	struct plan plan;
	struct error error;
	uint64_t count = 0;

	require(argc == 4 && text_to_uint(argv[2], 1, 100000000, &count) == 0 &&
	                chdir(argv[1]) == 0,
	        "usage: history_fill FOLDER FAULTS PORT");

	json_t *document = clos_topology(&HISTORY_FABRIC, &error);
	struct topology *topology =
		document ? topology_from_json(document, ADDRESSES_REQUIRED, &error) : NULL;

	require(topology, error.text);
	require(!json_dump_file(document, "topology.json", 0) && !mkdir("state", 0700) &&
	                !reporter_init(&plan.reporter, topology, 0),
	        "cannot write the folder, which must be empty");
	write_config(topology, argv[3]);
	plan.count = count;
	require(database_open(&database, "state", schema_steps, (struct database_seed){0},
	                      &error) >= 0,
	        error.text);
	sql_script(&database.writer, "PRAGMA journal_mode = OFF");
	fill(&plan, database_begin(&database, true));
	require(database_commit(&database, &error) == 0, error.text);
	database_close(&database);
	return 0;
}
