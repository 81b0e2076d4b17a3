/* `faultline localize`: faults from a file of path-loss counts. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/paths_file.h"
#include "cli/print.h"
#include "cli/table.h"
#include "localizer/counts/findings.h"
#include "localizer/report/accused.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/wording.h"

/* A host's link cannot be drained, so it gets the advice for its NIC. */
static json_t *advise(const struct reporter *reporter, struct fault fault, const uint16_t *accused)
{
	struct component *first = &fault.suspects.list[0];

	if (first->type != COMPONENT_SWITCH && reporter->topology->links[first->id].nic != NONE)
		*first =
			(struct component){COMPONENT_NIC, reporter->topology->links[first->id].nic};
	return report_next_step(reporter, &fault, accused);
}

static json_t *tell_evidence(const struct topology *topology, const struct finding *finding)
{
	const struct suspects *suspects = &finding->fault.suspects;
	char first[COMPONENT_TEXT_SIZE];
	json_t *list = report_append(
		json_array(), json_sprintf("The paths %s %s lost %.0f of %.0f packets.",
	                                   suspects->count > 1 ? "that may cross" : "through",
	                                   component_text(topology, suspects->list[0], first),
	                                   finding->lost, finding->sent));

	if (suspects->count == 1)
		return list;
	return report_append(list, json_sprintf("The counts cannot tell these %u suspects apart.",
	                                        suspects->count));
}

static json_t *report_findings(const struct topology *topology, const struct findings *findings)
{
	struct reporter reporter;
	uint16_t *accused = calloc(topology->n_links + 1, sizeof(*accused));
	json_t *list = !reporter_init(&reporter, topology, 0) && accused ? json_array() : NULL;

	for (uint32_t i = 0; list && i < findings->count; i++)
		accused_count(topology, &findings->list[i].fault, 1, accused);
	for (uint32_t i = 0; list && i < findings->count; i++) {
		const struct finding *finding = &findings->list[i];
		json_t *json = report_fault(&reporter, &finding->fault, accused);

		json = report_set(json, "next_step", advise(&reporter, finding->fault, accused));
		json = report_set(json, "evidence", tell_evidence(topology, finding));
		list = report_append(list, json);
	}
	reporter_fini(&reporter);
	free(accused);
	return list;
}

static int print_json(const struct paths_file *file, const struct findings *findings,
                      json_t *faults)
{
	json_t *json = json_pack("{sO s{sI sI} s{sI sI} s{so so} sO sb}", "faults", faults, "paths",
	                         "total", (json_int_t)file->n_paths, "unknown",
	                         (json_int_t)file->n_unknown, "links", "total",
	                         (json_int_t)file->trace.topology->n_links, "covered",
	                         (json_int_t)findings->links_covered, "background", "loss",
	                         report_rounded(findings->background.mean, 9), "spread",
	                         report_rounded(findings->background.spread, 2), "unknown_paths",
	                         file->unknown, "truncated", findings->full);

	return print_json_line(json);
}

static int print_table(const struct paths_file *file, const struct findings *findings,
                       const json_t *faults)
{
	struct table *table = table_new(">ID\tKIND\t>CONFIDENCE\t>LOST\t>SENT\tSUMMARY");

	printf("%zu paths cover %u of %u directed links. Healthy links lose about %.2g%%.\n",
	       file->n_paths - file->n_unknown, findings->links_covered,
	       file->trace.topology->n_links, 100 * findings->background.mean);
	for (uint32_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->list[i];

		table_row(table, "%u\t%s\t%.3f\t%.0f\t%.0f\t%s", finding->fault.id,
		          fault_kind_name(finding->fault.diagnosis.kind), finding->fault.confidence,
		          finding->lost, finding->sent,
		          json_string_value(json_object_get(json_array_get(faults, i), "summary")));
	}
	if (findings->count == 0)
		puts("No fault shows in these counts.");

	int status = findings->count ? table_print(table, stdout) : 0;

	table_free(table);
	return status;
}

static void warn(const struct paths_file *file, const struct findings *findings)
{
	json_t *path;
	size_t i;

	json_array_foreach(file->unknown, i, path) {
		command_fail(EXIT_DONE, "%s: line %lld: %s", file->name,
		             json_integer_value(json_object_get(path, "line")),
		             json_string_value(json_object_get(path, "reason")));
	}
	if (file->n_unknown)
		command_fail(
			EXIT_DONE,
			"%zu of %zu paths, with %.0f lost packets, do not fit the topology and "
			"are no evidence; correct the topology to use them",
			file->n_unknown, file->n_paths, file->lost_unknown);
	if (file->trace.n_paths == 0)
		command_fail(EXIT_DONE, "%s has no packet on a known path, so nothing can be seen",
		             file->name);
	if (findings->full)
		command_fail(EXIT_DONE, "the search stopped at %u faults; there may be more",
		             CAUSES_MAX);
}

static enum exit_status localize(struct paths_file *file, bool json)
{
	struct findings *findings = findings_from_trace(&file->trace);
	json_t *faults = findings ? report_findings(file->trace.topology, findings) : NULL;
	int status = -ENOMEM;

	if (faults) {
		warn(file, findings);
		status = json ? print_json(file, findings, faults)
		              : print_table(file, findings, faults);
	}
	json_decref(faults);
	free(findings);
	return status ? command_fail(EXIT_FAILED, "%s", strerror(-status)) : EXIT_DONE;
}

static enum exit_status run_localize(const struct invocation *invocation)
{
	const char *fabric = command_value(invocation, "topology");
	const char *paths = command_value(invocation, "paths");
	struct paths_file file;
	struct error error;

	if (!fabric || !paths)
		return command_fail(EXIT_USAGE, "localize needs --topology FILE and --paths FILE");
	if (strcmp(fabric, "-") == 0 && strcmp(paths, "-") == 0)
		return command_fail(EXIT_USAGE, "only one of the two files can be standard input");

	struct topology *topology = topology_load(fabric, ADDRESSES_OPTIONAL, &error);

	if (!topology)
		return command_fail(EXIT_USAGE, "%s", error.text);

	int problem = paths_file_read(&file, paths, topology, &error);
	enum exit_status status =
		problem ? command_fail(problem == -ENOMEM ? EXIT_FAILED : EXIT_USAGE, "%s",
	                               error.text)
			: localize(&file, command_value(invocation, "json"));

	paths_file_fini(&file);
	topology_free(topology);
	return status;
}

static const struct command_option options[] = {
	{"topology", 0, "FILE", "The fabric; it needs no addresses"},
	{"paths", 0, "FILE", "The counts, or - for standard input"},
	{"json", 0, NULL, "Print JSON"},
	{0},
};

const struct command localize_command = {
	.name = "localize",
	.summary = "Locate faults from path-loss counts alone",
	.details = "Each line of the paths file names the devices that some packets crossed:\n"
		   "  {\"path\": [\"gpu01\", \"leaf0\", \"gpu02\"], \"sent\": 120, \"lost\": 1}\n"
		   "No service needs to run.",
	.options = options,
	.run = run_localize,
};
