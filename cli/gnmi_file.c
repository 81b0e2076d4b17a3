#include "cli/gnmi_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "collector/counters/framer.h"
#include "common/base/text.h"

#define COMPLAINTS_MAX 10
#define EXAMPLES_MAX 20
#define CHUNK_BYTES 65536

static void complain(void *context, const char *cause, uint64_t line)
{
	struct gnmi_file *file = context;

	if (++file->counts[TRACKER_BAD_MESSAGES] <= COMPLAINTS_MAX)
		command_fail(EXIT_USAGE, "%s: line %" PRIu64 ": %s", file->path, line, cause);
}

static void take_message(void *context, const char *text, size_t length, uint64_t line)
{
	struct gnmi_file *file = context;
	struct error error;

	file->line = line;
	if (gnmic_read(text, length, &file->sink, &error))
		complain(file, error.text, line);
	else
		file->counts[TRACKER_MESSAGES]++;
}

static int read_stream(struct gnmi_file *file, FILE *stream, struct error *error)
{
	struct framer *framer = framer_new(&(struct framer_sink){take_message, complain, file});
	char chunk[CHUNK_BYTES];

	if (!framer)
		return error_set(error, ENOMEM, "out of memory");
	for (size_t got; (got = fread(chunk, 1, sizeof(chunk), stream));)
		framer_feed(framer, chunk, got);

	int status = ferror(stream) ? error_set(error, EIO, "cannot read %s: %s", file->path,
	                                        strerror(errno))
	                            : 0;

	framer_end(framer);
	framer_free(framer);
	return status;
}

int gnmi_file_read(struct gnmi_file *file, struct error *error)
{
	if (strcmp(file->path, "-") == 0)
		return read_stream(file, stdin, error);

	FILE *stream = fopen(file->path, "rb");

	if (!stream)
		return error_set(error, EIO, "cannot open %s: %s", file->path, strerror(errno));

	int status = read_stream(file, stream, error);

	fclose(stream);
	return status;
}

void gnmi_file_skip(void *context, enum tracker_count why, const char *device, const char *detail)
{
	struct gnmi_file *file = context;
	char text[512];

	if (!file->counts[why]++)
		file->examples[why] = json_object();
	if (json_object_size(file->examples[why]) == EXAMPLES_MAX)
		return;
	if (why == TRACKER_UNKNOWN_PORT)
		snprintf(text, sizeof(text), "%s:%s", device, detail);
	else
		snprintf(text, sizeof(text), "%s", why == TRACKER_UNKNOWN_DEVICE ? device : detail);
	text_make_printable(text);
	if (!json_object_get(file->examples[why], text))
		json_object_set_new(file->examples[why], text,
		                    json_integer((json_int_t)file->line));
}

enum exit_status gnmi_file_finish(struct gnmi_file *file)
{
	const uint64_t *counts = file->counts;
	const char *text;
	json_t *line;

	fflush(stdout);
	for (enum tracker_count count = 0; count < TRACKER_COUNT_KINDS; count++) {
		if (counts[count])
			fprintf(stderr, "%s: %" PRIu64 "\n", tracker_count_help(count),
			        counts[count]);
		json_object_foreach(file->examples[count], text, line)
			fprintf(stderr, "  line %lld: %s\n", json_integer_value(line), text);
		json_decref(file->examples[count]);
	}
	if (counts[TRACKER_BAD_MESSAGES] || counts[TRACKER_BAD_VALUES])
		return EXIT_USAGE;
	if (!counts[TRACKER_MESSAGES])
		return command_fail(EXIT_USAGE, "%s holds no gNMI message", file->path);
	if (!counts[TRACKER_VALUES])
		return command_fail(EXIT_USAGE,
		                    "%s holds no counter that a mapping knows; add to "
		                    "counters.mappings, and give the configuration with -c",
		                    file->path);
	if (counts[TRACKER_VALUES] == counts[TRACKER_UNKNOWN_DEVICE] + counts[TRACKER_UNKNOWN_PORT])
		return command_fail(EXIT_USAGE,
		                    "%s names no port of the topology; add to counters.aliases, "
		                    "and give the configuration with -c",
		                    file->path);
	return EXIT_DONE;
}
