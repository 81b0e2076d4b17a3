/* Reads a file that gnmic wrote, and says on standard error what was of no use. */
#pragma once

#include "cli/command.h"
#include "collector/counters/gnmic.h"
#include "common/model/counter_report.h"

struct gnmi_file {
	const char *path; /* "-" is standard input */
	struct gnmi_sink sink;
	uint64_t counts[TRACKER_COUNT_KINDS];
	json_t *examples[TRACKER_COUNT_KINDS]; /* sets of texts */
	uint64_t line;                         /* at which the message in hand began */
};

/* The caller has set the path and the sink. Returns 0, or -errno with a message. */
int gnmi_file_read(struct gnmi_file *file, struct error *error);
/* For a struct tracker_listener whose context is the file. */
void gnmi_file_skip(void *context, enum tracker_count why, const char *device, const char *detail);
/* Sums up and frees what it holds. Anything unreadable, or nothing usable, is invalid input. */
enum exit_status gnmi_file_finish(struct gnmi_file *file);
