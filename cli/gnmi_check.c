#include "cli/gnmi_check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/client.h"
#include "cli/counter_print.h"
#include "cli/gnmi_file.h"
#include "cli/print.h"
#include "collector/counters/leaf.h"
#include "collector/counters/tracker.h"
#include "common/base/text.h"
#include "localizer/report/reading_report.h"

struct listing {
	struct gnmi_file file;
	struct mappings *mappings;
	bool json;
};

struct replay {
	struct gnmi_file file;
	struct tracker *tracker;
	struct port_table *table;
	struct reporter reporter;
	uint64_t now_ns;
	struct batch_writer writer;
};

static void print_value(const struct listing *listing, const struct gnmi_leaf *leaf,
                        const struct match *match, const char *path, uint64_t value)
{
	uint8_t meaning = match->mapping->meaning;
	const char *name = leaf_meaning_name(meaning);
	char port[LEAF_NAME_SIZE], time[TIME_TEXT_SIZE], number[24];
	const char *word = NULL;

	if (meaning == LEAF_OPER_STATE || meaning == LEAF_ADMIN_STATE)
		word = oper_state_name(value);
	else if (meaning == LEAF_ALIAS || meaning == LEAF_LAST_CLEAR)
		word = json_string_value(leaf->value);
	leaf_port_name(leaf, match, port);
	text_make_printable(port);
	text_from_time(leaf->time_ns, time);
	snprintf(number, sizeof(number), "%" PRIu64, value);
	if (listing->json)
		print_json_line(json_pack(
			"{ss? ss ss ss so ss}", "time", leaf->time_ns ? time : NULL, "target",
			leaf->devices[0], "interface", port, "counter", name, "value",
			word ? json_string(word) : report_count(value), "path", path));
	else
		client_say("%s  %s  %s  %-17s  %12s  %s", leaf->time_ns ? time : "-",
		           leaf->devices[0], port, name, word ? word : number, path);
}

static void list_leaf(void *context, const struct gnmi_leaf *leaf)
{
	struct listing *listing = context;
	struct match match = mappings_match(listing->mappings, &leaf->path);
	char path[PATH_TEXT_SIZE], name[LEAF_NAME_SIZE];
	uint64_t value = 0;
	int status = match.mapping ? leaf_value(leaf, match.mapping, &value) : -ENOENT;

	path_text(&leaf->path, path);
	text_make_printable(path);
	if (status == 0) {
		listing->file.counts[TRACKER_VALUES]++;
		print_value(listing, leaf, &match, path, value);
	} else if (status == -EINVAL) {
		gnmi_file_skip(&listing->file, TRACKER_BAD_VALUES, "", path);
	} else if (status == -ENOENT && !leaf_names_oid(leaf, name)) {
		gnmi_file_skip(&listing->file, TRACKER_UNMAPPED, "", path);
	}
}

enum exit_status gnmi_check_values(const char *path, bool json)
{
	struct listing listing = {.file = {.path = path, .sink = {list_leaf, &listing}},
	                          .mappings = mappings_new(&COUNTER_DEFAULTS),
	                          .json = json};
	struct error error;

	if (!listing.mappings)
		return command_fail(EXIT_FAILED, "out of memory");

	int status = gnmi_file_read(&listing.file, &error);

	mappings_free(listing.mappings);
	return status ? command_fail(EXIT_USAGE, "%s", error.text)
	              : gnmi_file_finish(&listing.file);
}

static int take_batch(void *context, const struct batch *batch, size_t bytes)
{
	struct replay *replay = context;
	const struct port_reading *readings = (const void *)batch->records;
	int status = 0;

	(void)bytes;
	for (uint32_t i = 0; i < batch->header.count && !status; i++)
		status = port_table_add_reading(replay->table, &readings[i]);
	return status;
}

static void replay_leaf(void *context, const struct gnmi_leaf *leaf)
{
	struct replay *replay = context;

	if (leaf->time_ns > replay->now_ns) {
		replay->now_ns = leaf->time_ns;
		tracker_tick(replay->tracker, replay->now_ns);
	}
	tracker_take_leaf(replay->tracker, leaf, replay->now_ns);
}

static int print_ports(const struct replay *replay, const struct port_query *query, bool json)
{
	size_t total = 0;
	json_t *list = port_table_list(replay->table, &replay->reporter, query, replay->now_ns,
	                               &total, NULL);
	json_t *answer = json_pack("{so sI sI}", "counters", list, "total", (json_int_t)total,
	                           "offset", (json_int_t)query->offset);

	if (json || !answer)
		return print_json_line(answer);

	int status = counter_print(answer);

	json_decref(answer);
	return status;
}

static enum exit_status run_replay(struct replay *replay, const struct port_query *query, bool json)
{
	static const enum tracker_count told[] = {TRACKER_VALUES, TRACKER_LATE, TRACKER_RESETS,
	                                          TRACKER_GAPS, TRACKER_EVICTIONS};
	struct error error;

	tracker_listen(replay->tracker, (struct tracker_listener){gnmi_file_skip, &replay->file});
	if (gnmi_file_read(&replay->file, &error))
		return command_fail(EXIT_USAGE, "%s", error.text);
	tracker_tick(replay->tracker, UINT64_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(told); i++)
		replay->file.counts[told[i]] = tracker_counts(replay->tracker)[told[i]];

	bool printed = !replay->writer.dropped && print_ports(replay, query, json) == 0;
	enum exit_status status = gnmi_file_finish(&replay->file);

	if (!status && !tracker_counts(replay->tracker)[TRACKER_READINGS])
		fputs("A rise takes two values of a counter, and the file has only one of each.\n",
		      stderr);
	return printed ? status : command_fail(EXIT_FAILED, "out of memory");
}

enum exit_status gnmi_check_ports(const char *path, const struct topology *topology,
                                  const struct counter_settings *settings,
                                  const struct port_query *query, bool json)
{
	struct replay replay = {.file = {.path = path, .sink = {replay_leaf, &replay}},
	                        .table = port_table_new(topology, settings->stale_ns),
	                        .reporter = {.topology = topology},
	                        .now_ns = 1};

	batch_writer_init(&replay.writer, (struct batch_sink){take_batch, &replay}, topology, 0, 0);
	replay.tracker = tracker_new(topology, settings, &replay.writer);

	enum exit_status status = replay.tracker && replay.table
	                                  ? run_replay(&replay, query, json)
	                                  : command_fail(EXIT_FAILED, "out of memory");

	tracker_free(replay.tracker);
	port_table_free(replay.table);
	return status;
}
