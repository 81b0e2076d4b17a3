#include "cli/profile_print.h"

#include <stdio.h>

#include "cli/client.h"
#include "cli/table.h"
#include "common/base/moment.h"
#include "common/base/units.h"

#define PROFILE_TITLES ">ROOM\t>FLOWS\t>THEIR LOAD\t>LOAD\t>QUEUE\t>ECN\t>PAUSED\t>DROPS\tCOUNTERS"

static void add_profile(struct table *table, const json_t *profile)
{
	if (member_flag(profile, "usable"))
		client_add_percent(table, profile, "remaining");
	else
		table_cell(table, "out of use");
	table_cell(table, "%lld", member_count(profile, "flows"));
	client_add_percent(table, profile, "flows_load");
	client_add_percent(table, profile, "load");
	if (member_given(profile, "queue_bytes"))
		table_cell(table, "%.0f B", member_real(profile, "queue_bytes"));
	else
		table_cell(table, "-");
	client_add_percent(table, profile, "ecn_share");
	client_add_percent(table, profile, "paused_share");
	client_add_percent(table, profile, "drop_share");
	if (!member_given(profile, "age_s"))
		table_cell(table, "none");
	else
		table_cell(table, "%.1f s old%s", member_real(profile, "age_s"),
		           member_count(profile, "links_without_counters") ? ", incomplete" : "");
}

static double length_ms(const json_t *window)
{
	uint64_t from_ns = 0, until_ns = 0;

	moment_scan(member_text(window, "from"), MOMENT_UTC, &from_ns);
	moment_scan(member_text(window, "until"), MOMENT_UTC, &until_ns);
	return (double)elapsed_ns(until_ns, from_ns) / NS_PER_MS;
}

static int print_windows(const json_t *windows)
{
	struct table *table = table_new("FROM\t>FOR\tPREDICTED\t>FLOWS");
	const json_t *window;
	size_t i;

	puts(json_array_size(windows) ? "" : "\nNo windows: no flow of known timing crosses it.");
	json_array_foreach(windows, i, window) {
		table_cell(table, "%s", member_text(window, "from"));
		table_cell(table, "%.0f ms", length_ms(window));
		table_cell(table, "%s", member_count(window, "flows") ? "busy" : "idle");
		table_cell(table, "%lld", member_count(window, "flows"));
	}
	return client_print_some(table, json_array_size(windows), 0, "windows");
}

int profile_print_link(json_t *answer)
{
	struct table *table = table_new(PROFILE_TITLES "\tJOBS");

	client_say("Link %s to %s", member_text(answer, "from"), member_text(answer, "to"));
	add_profile(table, json_object_get(answer, "profile"));
	client_add_joined(table, json_object_get(answer, "jobs"), ", ");

	int status = client_print_some(table, 1, 0, "links");

	return status ? status : print_windows(json_object_get(answer, "windows"));
}

int profile_print_paths(json_t *answer)
{
	const json_t *paths = json_object_get(answer, "paths"), *path;
	struct table *table = table_new(PROFILE_TITLES "\tPATH");
	size_t i;

	if (!member_count(answer, "total"))
		puts("No path between switches: the two share a leaf, or no route joins them.");
	json_array_foreach(paths, i, path) {
		add_profile(table, json_object_get(path, "profile"));
		client_add_joined(table, json_object_get(path, "path"), " > ");
	}
	return client_print_some(table, json_array_size(paths), member_count(answer, "total"),
	                         "paths");
}
