#include "cli/fault_list.h"

#include <stdio.h>
#include <string.h>

#include "cli/client.h"
#include "cli/table.h"
#include "common/base/text.h"

#define JOBS_NAMED 3
#define LINE_SIZE 2048

static void add_job_names(struct table *table, const json_t *jobs)
{
	size_t count = json_array_size(jobs);
	char names[LINE_SIZE] = "";

	for (size_t i = 0; i < count && i < JOBS_NAMED; i++)
		text_append(names, sizeof(names), "%s%s", i ? "," : "",
		            member_text(json_array_get(jobs, i), "name"));
	if (count > JOBS_NAMED)
		text_append(names, sizeof(names), " +%zu", count - JOBS_NAMED);
	table_cell(table, "%s", count ? names : "-");
}

/* "1.25", "~1.25" for an estimate, or "?". */
static void add_cost(struct table *table, const json_t *fault)
{
	const json_t *cost = json_object_get(fault, "cost");

	if (json_is_number(json_object_get(cost, "gpu_hours")))
		table_cell(table, "%s%.2f",
		           strcmp(member_text(cost, "basis"), "estimated") == 0 ? "~" : "",
		           member_real(cost, "gpu_hours"));
	else
		table_cell(table, "%s",
		           json_array_size(json_object_get(fault, "jobs")) ? "?" : "-");
}

const char *fault_marks(const json_t *fault, char marks[FAULT_MARKS_SIZE])
{
	snprintf(marks, FAULT_MARKS_SIZE, "%s%s",
	         json_is_object(json_object_get(fault, "acknowledged")) ? ",acked" : "",
	         json_is_object(json_object_get(fault, "silenced")) ? ",silenced" : "");
	return marks;
}

int fault_list_print(json_t *answer)
{
	struct table *table = table_new(">ID\tSTATE\tKIND\tLOCATED\t>GPU-HOURS\tJOBS\tSUMMARY");
	char marks[FAULT_MARKS_SIZE];
	json_t *fault;
	size_t i;

	json_array_foreach(json_object_get(answer, "faults"), i, fault) {
		table_cell(table, "%lld", member_count(fault, "id"));
		table_cell(table, "%s%s", member_text(fault, "state"), fault_marks(fault, marks));
		table_cell(table, "%s", member_text(fault, "kind"));
		table_cell(table, "%s", member_text(fault, "located_at"));
		add_cost(table, fault);
		add_job_names(table, json_object_get(fault, "jobs"));
		table_cell(table, "%s", member_text(fault, "summary"));
	}
	return client_print_list(table, answer, "faults");
}
