#include "cli/paths_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "localizer/counts/line.h"

/* Returns the length without the newline: above LINE_MAX_BYTES if too long, and -1 at the end. */
static ssize_t next_line(FILE *stream, char text[LINE_MAX_BYTES + 1])
{
	ssize_t length = 0;
	int byte = EOF;

	while (length <= LINE_MAX_BYTES && (byte = getc_unlocked(stream)) != EOF && byte != '\n')
		text[length++] = (char)byte;
	return byte == EOF && length == 0 ? -1 : length;
}

static bool is_blank(const char *text, size_t length)
{
	while (length > 0 && (*text == ' ' || *text == '\t' || *text == '\r')) {
		text++;
		length--;
	}
	return length == 0;
}

static int note_unknown(struct paths_file *file, const struct path_line *line, size_t number,
                        const char *reason)
{
	file->lost_unknown += line->lost;
	if (file->n_unknown++ >= UNKNOWN_PATHS_LISTED)
		return 0;

	json_t *entry = json_pack("{sI ss sI sI}", "line", (json_int_t)number, "reason", reason,
	                          "sent", (json_int_t)line->sent, "lost", (json_int_t)line->lost);

	return json_array_append_new(file->unknown, entry) ? -ENOMEM : 0;
}

static int add_line(struct paths_file *file, const char *text, size_t length, size_t number,
                    struct error *error)
{
	uint32_t segments[TRACE_DEVICES_MAX];
	struct path_line line;

	if (line_parse(text, length, &line, error))
		return -EINVAL;
	file->n_paths++;

	int status = line_resolve(&line, file->trace.topology, segments, error)
	                     ? note_unknown(file, &line, number, error->text)
	                     : trace_add(&file->trace, segments, line.n_devices - 1, line.sent,
	                                 line.lost);

	if (status == -ENOSPC)
		return error_set(error, ENOSPC, "more than %u paths; sum the counts of equal ones",
		                 TRACE_PATHS_MAX);
	return status ? error_set(error, ENOMEM, "out of memory") : 0;
}

static int take_line(struct paths_file *file, const char *text, size_t length, size_t number,
                     struct error *error)
{
	if (number == 1 && length >= 2 && memcmp(text, "\x1f\x8b", 2) == 0)
		return error_set(error, EINVAL, "compressed; pipe it from zcat into --paths -");
	if (number == 1 && length >= 4 && memchr(text, '\0', 4))
		return error_set(error, EINVAL, "UTF-16 or binary; save it as UTF-8 text");
	if (length > LINE_MAX_BYTES)
		return error_set(error, EINVAL, "longer than %u bytes; write one path on each line",
		                 LINE_MAX_BYTES);
	if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
		text += 3;
		length -= 3;
	}
	return is_blank(text, length) ? 0 : add_line(file, text, length, number, error);
}

static int read_lines(struct paths_file *file, FILE *stream, struct error *error)
{
	char text[LINE_MAX_BYTES + 1];
	ssize_t length;

	for (size_t number = 1; (length = next_line(stream, text)) >= 0; number++) {
		int status = take_line(file, text, length, number, error);

		if (status) {
			error_prefix(error, "line %zu", number);
			return status;
		}
	}
	return ferror(stream) ? error_set(error, EIO, "cannot read it: %s", strerror(errno)) : 0;
}

int paths_file_read(struct paths_file *file, const char *path, const struct topology *topology,
                    struct error *error)
{
	FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	int status = stream ? 0 : error_set(error, EIO, "cannot read it: %s", strerror(errno));

	*file = (struct paths_file){.name = stream == stdin ? "standard input" : path,
	                            .trace.topology = topology,
	                            .unknown = json_array()};
	if (stream)
		status = read_lines(file, stream, error);
	if (status)
		error_prefix(error, "%s", file->name);
	if (stream && stream != stdin)
		fclose(stream);
	return status;
}

void paths_file_fini(struct paths_file *file)
{
	trace_fini(&file->trace);
	json_decref(file->unknown);
}
