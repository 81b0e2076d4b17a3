#include "lab/sim/scenario.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lab/clos.h"
#include "lab/ipv6.h"

#define RULES_MAX 256
#define DURATION_MAX_S (7 * 86400.0)
#define FIRST_SOURCE 0xc6130000U /* 198.19.0.0 */

static struct topology *generate_topology(const struct field *object)
{
	static const char *const keys[] = {"planes",  "pods",     "leaves", "spines",
	                                   "cores",   "parallel", "hosts",  "rails",
	                                   "servers", "ipv6",     NULL};
	struct clos clos = CLOS_DEFAULT;
	uint32_t n_servers = 1;
	uint32_t *sizes[] = {&clos.planes,   &clos.pods,  &clos.leaves, &clos.spines, &clos.cores,
	                     &clos.parallel, &clos.hosts, &clos.rails,  &n_servers};
	struct error error;

	field_object(object, keys, 0);
	for (unsigned i = 0; i < ARRAY_SIZE(sizes); i++)
		*sizes[i] = field_get_uint(object, keys[i], 0, CLOS_NICS_MAX, *sizes[i]);
	if (field_failed(object))
		return NULL;

	json_t *json = clos_topology_with_servers(&clos, n_servers, &error);
	struct topology *topology = NULL;

	if (json && field_get_bool(object, "ipv6", false) && !ipv6_renumber(json, false))
		error_format(&error, "out of memory");
	else if (json)
		topology = topology_from_json(json, ADDRESSES_REQUIRED, &error);
	json_decref(json);
	if (!topology)
		field_fail(object, "%s", error.text);
	return topology;
}

static struct topology *read_topology(const struct field *root, const char *folder)
{
	struct field fabric = field_member(root, "fabric");
	const char *file = field_get_string(root, "topology");
	char path[PATH_MAX];
	struct error error;

	if (!file)
		return generate_topology(&fabric);
	if (fabric.value) {
		field_fail(&fabric, "\"topology\" describes the fabric too; remove one of them");
		return NULL;
	}
	snprintf(path, sizeof(path), "%s%s%s", file[0] == '/' ? "" : folder,
	         file[0] == '/' ? "" : "/", file);

	struct topology *topology = topology_load(path, ADDRESSES_REQUIRED, &error);

	if (!topology)
		field_fail_at(root, "topology", "%s", error.text);
	return topology;
}

static void read_settings(const struct field *root, struct fabric_settings *settings)
{
	static const char *const balancings[] = {"ecmp", "flowlet", "spray", NULL};
	static const char *const hashes[] = {"outer", "inner", NULL};

	settings->balancing = field_get_choice(root, "balancing", balancings, BALANCE_ECMP);
	settings->hash_inner = field_get_choice(root, "hash", hashes, 0);
	settings->symmetric = field_get_bool(root, "symmetric", false);
	settings->lags = field_get_bool(root, "lags", false);
	settings->background_loss = field_get_real(root, "background_loss", 0, 0.1, 0);
	settings->queue_ns = field_get_real(root, "queue_us", 0, 1e5, 1) * 1e3;
	settings->clock_spread_ns = field_get_real(root, "clock_spread_s", 0, 1e6, 100) * 1e9;
	settings->clock_drift_ppm = field_get_real(root, "clock_drift_ppm", 0, 1000, 20);
}

static void apply_switch_rule(struct scenario *scenario, const struct field *rule, uint32_t id)
{
	static const char *const formats[] = {"erspan1", "erspan2", "erspan3", "gre",
	                                      "nvidia",  "none",    NULL};
	struct switch_traits *traits = &scenario->switches[id];
	struct node *node = &scenario->topology->nodes[id];

	traits->format = MIRROR_ERSPAN1 +
	                 field_get_choice(rule, "mirror", formats, traits->format - MIRROR_ERSPAN1);
	traits->egress = field_get_bool(rule, "egress", traits->egress);
	traits->decap = field_get_bool(rule, "decap", traits->decap);
	traits->snap_bytes =
		field_get_uint(rule, "snap_bytes", 64, PROBE_FRAME_MAX, traits->snap_bytes);
	traits->copy_loss = field_get_real(rule, "copy_loss", 0, 1, traits->copy_loss);
	traits->exports_nothing = !field_get_bool(rule, "counters", !traits->exports_nothing);
	if (!field_get_bool(rule, "declared", true))
		return;
	node->decap = traits->decap;
	node->mirror = (struct mirror_profile){
		.format = traits->format == MIRROR_NONE ? MIRROR_NONE : MIRROR_AUTO,
		.egress = traits->egress};
}

static void apply_host_rule(struct scenario *scenario, const struct field *rule, uint32_t id)
{
	static const char *const habits[] = {"per-nic", "default-route", "strict",
	                                     "never",   "new-labels",    NULL};

	scenario->habits[id] = field_get_choice(rule, "replies", habits, HOST_ANSWERS);
}

/* Applies each rule, in order, to the nodes in [first, end) whose names it matches. */
static void read_rules(struct scenario *scenario, const struct field *rules,
                       const char *const *keys, uint32_t first, uint32_t end,
                       void (*apply)(struct scenario *, const struct field *, uint32_t))
{
	for (size_t i = 0; i < field_array(rules, RULES_MAX); i++) {
		struct field rule = field_element(rules, i);
		const char *match =
			field_object(&rule, keys, 1) ? field_get_name(&rule, "match") : NULL;
		uint32_t matched = 0;

		for (uint32_t id = first; match && id < end; id++) {
			if (fnmatch(match, scenario->topology->nodes[id].name, 0) != 0)
				continue;
			apply(scenario, &rule, id);
			matched++;
		}
		if (match && !matched)
			field_fail_at(&rule, "match",
			              "\"%s\" matches no name; use a name or a pattern with *",
			              match);
	}
}

static void read_devices(struct scenario *scenario, const struct field *root)
{
	static const char *const switch_keys[] = {"match",    "mirror",     "egress",
	                                          "decap",    "snap_bytes", "copy_loss",
	                                          "declared", "counters",   NULL};
	static const char *const host_keys[] = {"match", "replies", NULL};
	const struct topology *topology = scenario->topology;
	struct field switches = field_member(root, "switches"), hosts = field_member(root, "hosts");

	scenario->switches = calloc(topology->n_switches, sizeof(*scenario->switches));
	scenario->habits = calloc(topology->n_nodes, sizeof(*scenario->habits));
	if (!scenario->switches || !scenario->habits) {
		field_fail(root, "out of memory");
		return;
	}
	for (uint32_t id = 0; id < topology->n_switches; id++)
		scenario->switches[id] = fabric_declared_traits(&topology->nodes[id]);
	read_rules(scenario, &switches, switch_keys, 0, topology->n_switches, apply_switch_rule);
	read_rules(scenario, &hosts, host_keys, topology->n_switches, topology->n_nodes,
	           apply_host_rule);
}

static void read_plane(const struct field *prober, struct plane *plane)
{
	struct field dscps = field_member(prober, "dscp");
	bool listed = json_is_array(dscps.value);
	uint32_t n_sources = field_get_uint(prober, "sources", 1, 4096, 0);

	plane->rate = field_get_uint(prober, "rate", 1, 50000000, plane->rate);
	plane->max_rate = 2 * plane->rate;
	plane->mtu = field_get_uint(prober, "mtu", 576, PROBE_MTU_MAX, plane->mtu);
	plane->latency_ns = NS_PER_US * field_get_uint(prober, "latency_us", 1, 1000000,
	                                               plane->latency_ns / NS_PER_US);
	plane->n_dscps = listed ? MAX_OF(field_array(&dscps, PLANE_DSCPS_MAX), 1) : 1;
	for (unsigned i = 0; i < plane->n_dscps; i++) {
		struct field dscp = listed ? field_element(&dscps, i) : dscps;

		plane->dscps[i] = field_uint(&dscp, 0, 63, 5);
	}
	if (n_sources) {
		plane->first_source = FIRST_SOURCE + plane->index * n_sources;
		if (plane->ipv6)
			plane->first_source = ipv6_of_plan(FIRST_SOURCE + (plane->index << 8));
		plane->n_sources = n_sources;
	}
}

/* Several probe servers divide the planes that they have in common. */
static void seat_servers(struct scenario *scenario, const struct field *root)
{
	const struct nic *nics = scenario->topology->nics;
	struct plane *planes = scenario->planes;

	if (nics[planes[0].prober_nic].host == nics[planes[scenario->n_planes - 1].prober_nic].host)
		return;
	for (unsigned i = 0; i < scenario->n_planes; i++) {
		planes[i].server = nics[planes[i].prober_nic].host;
		if (plane_take_seat(&planes[i], planes, i, scenario->topology))
			field_fail_at(root, "topology",
			              "a plane has more than three probe servers; remove one");
	}
	plane_count_seats(planes, scenario->n_planes);
}

/* Each pair of a probe server's NICs is the prober and the collector of one plane. */
static void read_planes(struct scenario *scenario, const struct field *root)
{
	static const char *const keys[] = {"rate", "dscp", "sources", "mtu", "latency_us", NULL};
	const struct topology *topology = scenario->topology;
	struct field prober = field_member(root, "prober");

	field_object(&prober, keys, 0);
	for (uint32_t nic = 0; nic + 1 < topology->n_nics && scenario->n_planes < PLANES_MAX;
	     nic++) {
		const struct nic *pair = &topology->nics[nic];
		struct plane *plane = &scenario->planes[scenario->n_planes];

		if (!topology->nodes[pair->host].probe_server || pair[1].host != pair->host ||
		    pair[0].uplink == NONE || pair[1].uplink == NONE)
			continue;
		plane_init(plane, topology, scenario->n_planes++, nic, nic + 1);
		read_plane(&prober, plane);
		nic++;
	}
	if (scenario->n_planes == 0)
		field_fail_at(root, "topology",
		              "no host has the role \"probe-server\" and two cabled NICs; add one");
	else
		seat_servers(scenario, root);
}

static void read_telemetry(struct scenario *scenario, const struct field *root)
{
	static const char *const keys[] = {
		"sflow_period_s", "gnmi_period_s", "in_band", "drop_notices",
		"pause_duration", "background",    "upsets",  NULL};
	struct field object = field_member(root, "telemetry"),
		     upsets = field_member(&object, "upsets");
	struct telemetry_plan *plan = &scenario->telemetry;

	field_object(&object, keys, 0);
	plan->sflow_period_ns = field_get_real(&object, "sflow_period_s", 0.5, 3600, 0) * 1e9;
	plan->gnmi_period_ns = field_get_real(&object, "gnmi_period_s", 0.5, 3600, 0) * 1e9;
	plan->in_band = field_get_bool(&object, "in_band", false);
	plan->drop_notices = field_get_bool(&object, "drop_notices", true);
	plan->pause_duration = field_get_bool(&object, "pause_duration", true);
	plan->background = field_get_bool(&object, "background", true);
	if (object.value && !scenario_export_period_ns(scenario))
		field_fail(&object, "nothing is exported; give sflow_period_s or gnmi_period_s");
	for (size_t i = 0; i < field_array(&upsets, UPSETS_MAX); i++) {
		struct field upset = field_element(&upsets, i);

		scenario_add_upset(scenario, &upset);
	}
}

static void read_jobs(struct scenario *scenario, const struct field *root)
{
	struct field jobs = field_member(root, "jobs");

	scenario->job_sampling = field_get_uint(root, "job_sampling", 256, 1 << 24, 0);
	for (size_t i = 0; i < field_array(&jobs, SCENARIO_JOBS_MAX); i++) {
		struct field job = field_element(&jobs, i);

		scenario_add_job(scenario, &job);
	}
}

static void check_one_version(const struct scenario *scenario, const struct field *root)
{
	const struct topology *topology = scenario->topology;
	bool ipv6 = address_is_ipv6(topology->nodes[0].address), mixed = false;

	for (uint32_t id = 0; id < topology->n_switches; id++)
		mixed |= address_is_ipv6(topology->nodes[id].address) != ipv6 ||
		         address_is_ipv6(topology->nodes[id].mirror_source) != ipv6;
	for (uint32_t id = 0; id < topology->n_nics; id++)
		mixed |= address_is_ipv6(topology->nics[id].address) != ipv6;
	if (mixed)
		field_fail_at(root, "topology",
		              "has both IPv4 and IPv6 addresses; the simulator takes one version");
	if (ipv6 && field_member(root, "job_sampling").value)
		field_fail_at(root, "job_sampling",
		              "training traffic is simulated in IPv4 only; remove it");
}

static void read_scenario(struct scenario *scenario, const struct field *root, const char *folder)
{
	static const char *const keys[] = {
		"version",  "description",     "seed",      "duration_s",     "clear_after_s",
		"fabric",   "topology",        "balancing", "hash",           "symmetric",
		"lags",     "background_loss", "queue_us",  "clock_spread_s", "clock_drift_ppm",
		"switches", "hosts",           "prober",    "faults",         "telemetry",
		"jobs",     "job_sampling",    NULL};
	struct field faults = field_member(root, "faults");

	if (!field_object(root, keys, 0))
		return;
	field_check_version(root, 1);
	field_get_string(root, "description");
	scenario->seed = field_get_uint(root, "seed", 0, UINT32_MAX, 1);
	scenario->duration_ns = field_get_real(root, "duration_s", 0.001, DURATION_MAX_S, 10) * 1e9;
	scenario->clear_after_ns = field_get_real(root, "clear_after_s", 0.1, 86400, 10) * 1e9;
	read_settings(root, &scenario->settings);
	scenario->topology = field_failed(root) ? NULL : read_topology(root, folder);
	if (!scenario->topology)
		return;
	check_one_version(scenario, root);
	read_devices(scenario, root);
	read_planes(scenario, root);
	read_telemetry(scenario, root);
	read_jobs(scenario, root);
	for (size_t i = 0; i < field_array(&faults, DEFECTS_MAX); i++) {
		struct field fault = field_element(&faults, i);
		struct defect *defect = &scenario->defects[scenario->n_defects++];

		scenario_read_defect(scenario->topology, &fault, defect);
		if (defect->start_ns >= SCENARIO_START_NS + scenario->duration_ns)
			field_fail_at(&fault, "start_s",
			              "the run is over by then; raise duration_s");
	}
}

static struct scenario *scenario_from_field(const struct field *root, const char *folder)
{
	struct scenario *scenario = calloc(1, sizeof(*scenario));

	if (scenario)
		read_scenario(scenario, root, folder);
	else
		field_fail(root, "out of memory");
	if (!field_failed(root))
		return scenario;
	scenario_free(scenario);
	return NULL;
}

struct scenario *scenario_from_json(json_t *json, const char *folder, struct error *error)
{
	struct field root = field_root(json, error);

	return scenario_from_field(&root, folder);
}

struct scenario *scenario_load(const char *path, struct error *error)
{
	const char *slash = strrchr(path, '/');
	struct scenario *scenario = NULL;
	struct document document;
	char folder[PATH_MAX] = ".";

	if (slash)
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
	if (document_open(&document, path, SCENARIO_FILE_MAX_BYTES, error)) {
		struct field root = field_root_of(&document, error);

		scenario = scenario_from_field(&root, folder);
		if (!scenario)
			error_prefix(error, "%s", path);
	}
	document_close(&document);
	return scenario;
}

void scenario_free(struct scenario *scenario)
{
	if (!scenario)
		return;
	for (unsigned i = 0; i < scenario->n_jobs; i++)
		job_free(scenario->jobs[i].job);
	topology_free(scenario->topology);
	free(scenario->switches);
	free(scenario->habits);
	free(scenario);
}
