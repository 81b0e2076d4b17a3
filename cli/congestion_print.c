#include "cli/congestion_print.h"

#include <stdio.h>

#include "cli/client.h"
#include "cli/table.h"

static void print_flow_counts(const json_t *flows)
{
	if (!member_count(flows, "total"))
		puts("No flows are seen, so no collision can be. See `faultline flows`.");
	else
		printf("Flows: %lld, of which %lld have a fresh path and %lld no known step. "
		       "Last heard %.1f s ago.\n",
		       member_count(flows, "total"), member_count(flows, "with_path"),
		       member_count(flows, "without_step"), member_real(flows, "age_s"));
	if (member_count(flows, "refused"))
		printf("Warning: %lld records of flows found no room, and are left out.\n",
		       member_count(flows, "refused"));
}

static int print_job(const json_t *job)
{
	const json_t *phases = json_object_get(job, "phases"), *phase;
	struct table *table = table_new(">FLOWS\t>BUSY\t>SLOWDOWN\tONE STEP (# SENDS)");
	size_t i;

	putchar('\n');
	client_say("Job %s: a step takes %.3f s, and the next begins at %s",
	           member_text(job, "name"), member_real(job, "step_s"),
	           member_text(job, "next_step_at"));
	json_array_foreach(phases, i, phase) {
		table_cell(table, "%lld", member_count(phase, "flows"));
		client_add_percent(table, phase, "busy_share");
		table_cell(table, "%.2fx", member_real(phase, "slowdown"));
		table_cell(table, "%s", member_text(phase, "slices"));
	}
	return client_print_some(table, json_array_size(phases), 0, "phases");
}

static int print_collisions(const json_t *answer)
{
	const json_t *list = json_object_get(answer, "collisions"), *collision;
	struct table *table = table_new("FROM\tTO\t>FLOWS\t>SLOWDOWN\tNEXT\tJOBS");
	long long total = member_count(answer, "collisions_total");
	size_t i;

	printf("\nLinks where flows collide: %lld. Where they only take turns: %lld.\n", total,
	       member_count(answer, "links_taking_turns"));
	json_array_foreach(list, i, collision) {
		table_cell(table, "%s", member_text(collision, "from"));
		table_cell(table, "%s", member_text(collision, "to"));
		table_cell(table, "%lld",
		           member_count(json_object_get(collision, "profile"), "flows"));
		table_cell(table, "%.2fx", member_real(collision, "slowdown"));
		table_cell(table, "%s", member_text(collision, "next_at"));
		client_add_joined(table, json_object_get(collision, "jobs"), ", ");
	}
	return client_print_some(table, json_array_size(list), total, "collisions");
}

static int print_uneven(const json_t *answer)
{
	const json_t *list = json_object_get(answer, "uneven"), *entry;
	struct table *table = table_new("SWITCH\tFINDING\t>UPLINKS\t>UNUSED\t>FLOWS\tFULLEST\t"
	                                ">ITS LOAD\t>MEAN LOAD\tLOADS FROM");
	long long total = member_count(answer, "uneven_total");
	size_t i;

	printf("\nSwitches that use their uplinks unevenly: %lld.\n", total);
	json_array_foreach(list, i, entry) {
		table_cell(table, "%s", member_text(entry, "switch"));
		table_cell(table, "%s", member_flag(entry, "polarized") ? "polarized" : "uneven");
		table_cell(table, "%lld", member_count(entry, "uplinks"));
		table_cell(table, "%lld", member_count(entry, "unused"));
		table_cell(table, "%lld", member_count(entry, "flows"));
		table_cell(table, "%s", member_text(entry, "fullest"));
		client_add_percent(table, entry, "most_load");
		client_add_percent(table, entry, "mean_load");
		table_cell(table, "%s", member_text(entry, "loads_from"));
	}
	return client_print_some(table, json_array_size(list), total, "switches");
}

int congestion_print(json_t *answer)
{
	const json_t *jobs = json_object_get(answer, "jobs");
	int status = 0;

	print_flow_counts(json_object_get(answer, "flows"));
	for (size_t i = 0; i < json_array_size(jobs) && !status; i++)
		status = print_job(json_array_get(jobs, i));
	if (!status)
		status = print_collisions(answer);
	return status ? status : print_uneven(answer);
}
