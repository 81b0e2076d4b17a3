#include "localizer/map/matrix.h"

#include <stdlib.h>

/* The switches, or the pods, along one side. */
struct side {
	uint32_t ids[MATRIX_SIDE_MAX];
	uint32_t count, total;
};

struct matrix {
	const struct map_source *source;
	const struct group *group;
	struct side rows, columns;
	/* These have an entry for each switch, and so for each group. */
	uint32_t *candidates, *column_of;
	uint8_t *grades;
};

static void choose(struct matrix *matrix, struct side *side, const uint32_t *candidates,
                   uint32_t total, struct page page)
{
	side->total = total;
	side->count = page_select(page, matrix->grades, total, side->ids);
	for (uint32_t i = 0; i < side->count; i++)
		side->ids[i] = candidates[side->ids[i]];
}

static void choose_switches(struct matrix *matrix, struct side *side, uint32_t first,
                            uint32_t total, struct page page)
{
	const uint32_t *members = matrix->source->atlas->members + matrix->group->first + first;

	for (uint32_t i = 0; page.worst_first && i < total; i++) {
		struct switch_tally tally = tally_switch(matrix->source, members[i]);

		matrix->grades[i] = tally_switch_worst(&tally);
	}
	choose(matrix, side, members, total, page);
}

static void choose_pods(struct matrix *matrix, struct page page)
{
	const struct atlas *atlas = matrix->source->atlas;
	uint32_t total = 0;

	for (uint32_t pod = 0; pod < atlas->n_pods; pod++)
		if (atlas->groups[pod].fabric == matrix->group->fabric)
			matrix->candidates[total++] = pod;
	page.worst_first = false;
	choose(matrix, &matrix->columns, matrix->candidates, total, page);
}

static json_t *report_switch(const struct map_source *source, uint32_t node)
{
	struct switch_tally tally = tally_switch(source, node);

	return json_pack("{ss ss so so}", "name", source->atlas->topology->nodes[node].name,
	                 "state", grade_name(tally_switch_worst(&tally)), "links",
	                 tally_report(&tally.links), "nics", tally_report(&tally.nics));
}

static json_t *report_row(const struct matrix *matrix, uint32_t node)
{
	const struct atlas *atlas = matrix->source->atlas;
	const struct node *at = &atlas->topology->nodes[node];
	uint8_t grades[MATRIX_SIDE_MAX] = {0};
	char cells[MATRIX_SIDE_MAX + 1] = "";

	for (uint32_t i = at->first_link; i < at->first_link + at->n_links; i++) {
		const struct link *link = &atlas->topology->links[i];

		if (link->nic != NONE)
			continue;

		uint32_t peer = matrix->group->core ? atlas->group_of[link->to] : link->to;
		uint32_t column = matrix->column_of[peer];
		enum grade grade = grade_of_cable(matrix->source, i);

		if (column != NONE)
			grades[column] = MAX_OF(grades[column], grade);
	}
	for (uint32_t i = 0; i < matrix->columns.count; i++)
		cells[i] = grade_letter(grades[i]);
	return report_set(report_switch(matrix->source, node), "cells", json_string(cells));
}

static json_t *report_column(const struct matrix *matrix, uint32_t id)
{
	if (!matrix->group->core)
		return report_switch(matrix->source, id);
	return json_pack("{so si}", "name", atlas_group_name(matrix->source->atlas, id), "group",
	                 id);
}

static json_t *report_matrix(struct matrix *matrix, uint32_t id, struct page row_page,
                             struct page column_page)
{
	const struct atlas *atlas = matrix->source->atlas;
	const struct group *group = matrix->group;
	json_t *rows = json_array(), *columns = json_array();

	choose_switches(matrix, &matrix->rows, 0, group->n_lower, row_page);
	if (group->core)
		choose_pods(matrix, column_page);
	else
		choose_switches(matrix, &matrix->columns, group->n_lower,
		                group->n_members - group->n_lower, column_page);
	for (uint32_t i = 0; i < atlas->topology->n_switches; i++)
		matrix->column_of[i] = NONE;
	for (uint32_t i = 0; i < matrix->columns.count; i++) {
		matrix->column_of[matrix->columns.ids[i]] = i;
		columns = report_append(columns, report_column(matrix, matrix->columns.ids[i]));
	}
	for (uint32_t i = 0; i < matrix->rows.count; i++)
		rows = report_append(rows, report_row(matrix, matrix->rows.ids[i]));
	return json_pack("{si so ss so si so si}", "id", id, "name", atlas_group_name(atlas, id),
	                 "kind", group->core ? "core" : "pod", "rows", rows, "rows_total",
	                 matrix->rows.total, "columns", columns, "columns_total",
	                 matrix->columns.total);
}

json_t *map_matrix(const struct map_source *source, uint32_t group, struct page rows,
                   struct page columns)
{
	uint32_t n_switches = source->atlas->topology->n_switches;
	uint32_t *candidates = calloc(n_switches, sizeof(*candidates));
	uint32_t *column_of = calloc(n_switches, sizeof(*column_of));
	uint8_t *grades = calloc(n_switches, sizeof(*grades));
	struct matrix matrix = {.source = source,
	                        .group = &source->atlas->groups[group],
	                        .candidates = candidates,
	                        .column_of = column_of,
	                        .grades = grades};
	json_t *json = candidates && column_of && grades
	                       ? report_matrix(&matrix, group, rows, columns)
	                       : NULL;

	free(candidates);
	free(column_of);
	free(grades);
	return json;
}
