/* `faultline topology import`, `check` and `diff`. */
#include <limits.h>

#include "cli/commands.h"
#include "cli/print.h"
#include "cli/table.h"
#include "cli/topology/check.h"
#include "cli/topology/diff.h"
#include "cli/topology/formats.h"
#include "cli/topology_input.h"

#define ITEMS_SHOWN 8

typedef enum exit_status action(const struct invocation *invocation, struct cabling *cabling);

static enum exit_status refuse(const struct census *census)
{
	return command_fail(EXIT_USAGE, "%s", census->error.text);
}

static enum exit_status run(const struct invocation *invocation, action *act, enum family family)
{
	struct census census = {.notes = stderr, .all_notes = command_value(invocation, "all")};
	struct cabling cabling = {.census = &census, .family = family};

	topology_input_read(&census, (const char *const *)invocation->operands,
	                    command_value(invocation, "device"));

	enum exit_status status = act(invocation, &cabling);

	cabling_fini(&cabling);
	census_fini(&census);
	return status;
}

static void summarize(const struct cabling *cabling)
{
	uint32_t n_switches = 0, by_use[USE_IGNORED + 1] = {0};

	for (uint32_t i = 0; i < cabling->n_present; i++)
		n_switches += cabling->units[cabling->unit_order[i]].is_switch;
	for (uint32_t id = 0; id < cabling->n_cables; id++)
		by_use[cabling->cables[id].use]++;
	fprintf(stderr, "Switches: %u. Hosts: %u. Links: %u (management: %u, ignored: %u).\n",
	        n_switches, cabling->n_present - n_switches, cabling->n_cables,
	        by_use[USE_MANAGEMENT], by_use[USE_IGNORED]);
	if (cabling->n_cables == 0)
		fprintf(stderr,
		        "These files hold no network cable; import a cable list or LLDP too.\n");
}

static enum exit_status import(const struct invocation *invocation, struct cabling *cabling)
{
	const uint32_t *n_notes = cabling->census->n_notes;

	cabling_build(cabling);
	if (cabling->census->failed)
		return refuse(cabling->census);
	census_end_notes(cabling->census);
	if (command_value(invocation, "strict") &&
	    n_notes[NOTE_CONFLICT] + n_notes[NOTE_ONE_SIDED] + n_notes[NOTE_UNMATCHED])
		return command_fail(EXIT_FAILED, "the files disagree, and --strict was given");
	cabling_write(cabling, stdout);
	fflush(stdout);
	summarize(cabling);
	return EXIT_DONE;
}

static enum exit_status run_import(const struct invocation *invocation)
{
	const char *family = command_value(invocation, "family");

	if (family && !name_among(family, "4 6"))
		return command_fail(EXIT_USAGE, "--family takes 4 or 6");
	return run(invocation, import,
	           !family          ? FAMILIES
	           : *family == '6' ? FAMILY_IPV6
	                            : FAMILY_IPV4);
}

static json_int_t count_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static void print_finding(const json_t *finding, size_t most)
{
	const json_t *items = json_object_get(finding, "items");
	size_t count = json_array_size(items);

	printf("\n%s: %s", json_is_true(json_object_get(finding, "blocking")) ? "MISSING" : "Note",
	       text_at(finding, "problem"));
	printf(count ? " (%zu):\n" : "\n", count);
	for (size_t i = 0; i < MIN_OF(count, most); i++)
		printf("    %s\n", text_of(json_array_get(items, i)));
	if (count > most)
		printf("    and %zu more, which --all lists\n", count - most);
	printf("  %s.\n", text_at(finding, "cure"));
}

static void print_check(const json_t *result, size_t most)
{
	const json_t *links = json_object_get(result, "links"), *finding;
	size_t i;

	printf("Switches: %lld. Hosts: %lld. Planes: %lld. Probes can reach %lld of %lld directed "
	       "links between switches.\n",
	       count_at(result, "switches"), count_at(result, "hosts"), count_at(result, "planes"),
	       count_at(links, "reachable"), count_at(links, "total"));
	json_array_foreach(json_object_get(result, "findings"), i, finding)
		print_finding(finding, most);
	printf("\n%s\n", json_is_true(json_object_get(result, "ready"))
	                         ? "Probing can start."
	                         : "Probing cannot start yet.");
}

/* It checks the very file that import would print, as the services would load it. */
static enum exit_status check(const struct invocation *invocation, struct cabling *cabling)
{
	struct census *census = cabling->census;

	cabling_build(cabling);
	if (census->failed)
		return refuse(census);
	census_end_notes(census);

	json_t *file = cabling_json(cabling);
	struct topology *topology =
		file ? topology_from_json(file, ADDRESSES_OPTIONAL, &census->error) : NULL;
	bool invalid = file && !topology;

	json_decref(file);

	json_t *result = topology ? topology_check(topology, census) : NULL;
	bool ready = json_is_true(json_object_get(result, "ready"));

	topology_free(topology);
	if (!result)
		return invalid ? refuse(census) : command_fail(EXIT_FAILED, "out of memory");
	if (command_value(invocation, "json"))
		print_json_line(json_incref(result));
	else
		print_check(result, census->all_notes ? SIZE_MAX : ITEMS_SHOWN);
	json_decref(result);
	return ready ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run_check(const struct invocation *invocation)
{
	return run(invocation, check, FAMILIES);
}

static int print_diff(const json_t *result)
{
	static const char *const keys[] = {"kind", "port", "planned", "found"};
	const json_t *differences = json_object_get(result, "differences"), *entry;
	struct table *table = table_new("KIND\tPORT\tPLANNED\tFOUND");
	size_t i;

	json_array_foreach(differences, i, entry)
		for (size_t key = 0; key < ARRAY_SIZE(keys); key++)
			table_cell(table, "%s",
			           json_string_value(json_object_get(entry, keys[key])) ?: "-");

	int status = json_array_size(differences) ? table_print(table, stdout) : 0;

	table_free(table);
	printf("Differences: %zu. Cables as planned: %lld. Not seen from either end: %lld.\n",
	       json_array_size(differences), count_at(result, "matching"),
	       count_at(result, "unchecked"));
	return status;
}

static enum exit_status diff(const struct invocation *invocation, struct cabling *cabling)
{
	json_t *result = cabling_diff(cabling);

	if (!result)
		return refuse(cabling->census);
	census_end_notes(cabling->census);

	bool differs = json_array_size(json_object_get(result, "differences"));
	int status = command_value(invocation, "json") ? print_json_line(json_incref(result))
	                                               : print_diff(result);

	json_decref(result);
	if (status)
		return command_fail(EXIT_FAILED, "out of memory");
	return differs ? EXIT_FAILED : EXIT_DONE;
}

static enum exit_status run_diff(const struct invocation *invocation)
{
	return run(invocation, diff, FAMILIES);
}

#define DEVICE_OPTION                                                                         \
	{                                                                                     \
		"device", 0, "NAME", "The device whose LLDP output or config_db.json this is" \
	}
#define ALL_OPTION                                  \
	{                                           \
		"all", 0, NULL, "Cut no list short" \
	}

static const struct command_option import_options[] = {
	DEVICE_OPTION,
	ALL_OPTION,
	{"family", 0, "4|6", "The IP version to prefer (default: the commoner)"},
	{"strict", 0, NULL, "Fail on a conflict, a one-sided link or an unmatched name"},
	{0},
};

static const struct command_option report_options[] = {
	DEVICE_OPTION,
	ALL_OPTION,
	{"json", 0, NULL, "Print JSON"},
	{0},
};

const struct command topology_import_command = {
	.name = "topology import",
	.operands = "FILE...",
	.min_operands = 1,
	.max_operands = UINT_MAX,
	.summary = "Merge cabling data and addresses into a topology file",
	.details =
		"Reads containerlab, topology.dot, LLDP (lldpctl, SONiC, Arista), config_db.json,\n"
		"NetBox, Slurm's topology, topology files, and tables with a header such as\n"
		"device_a,port_a,device_b,port_b or device,port,address,role. LLDP output belongs "
		"to\n"
		"the device that its file is named after, or write NAME=FILE.",
	.options = import_options,
	.run = run_import,
};

const struct command topology_check_command = {
	.name = "topology check",
	.operands = "FILE...",
	.min_operands = 1,
	.max_operands = UINT_MAX,
	.summary = "Say what is missing before probing can start",
	.details = "Also lists the links that no prober can reach, and where to attach one. Takes\n"
		   "whatever `topology import` does. Exits with 1 while something is missing.",
	.options = report_options,
	.run = run_check,
};

const struct command topology_diff_command = {
	.name = "topology diff",
	.operands = "PLAN WIRING...",
	.min_operands = 2,
	.max_operands = UINT_MAX,
	.summary = "Compare planned cables with the wiring",
	.details = "Takes whatever `topology import` does. Exits with 1 if they differ.",
	.options = report_options,
	.run = run_diff,
};
