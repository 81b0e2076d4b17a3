#include "cli/nccl_tests.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/units.h"

#define LINE_BYTES_MAX 2048
#define WORDS_MAX 48
#define TIME_US_MAX 1e12

struct words {
	char *at[WORDS_MAX];
	uint32_t count;
};

/* Positions in a row, or NONE. */
struct columns {
	uint32_t variant[3], time[2], bus[2], wrong[2];
	uint32_t count; /* without a timestamp; 0 until the header */
};

struct reader {
	struct nccl_log *log;
	struct nccl_run *run; /* the latest, or NULL */
	struct columns columns;
	bool has_settings;
	uint32_t line;
	uint32_t prefix_words; /* that a launcher puts before each line, such as its rank */
	char pending_text[LINE_BYTES_MAX]; /* a row that other output has interrupted */
	json_t *hosts;                     /* of the run, as keys */
	struct error *error;
};

static int begin_run(struct reader *reader)
{
	struct nccl_log *log = reader->log;

	if (log->n_runs == NCCL_TESTS_RUNS_MAX)
		return error_set(reader->error, E2BIG, "more than %u runs; split the file",
		                 NCCL_TESTS_RUNS_MAX);
	reader->run = &log->runs[log->n_runs++];
	reader->run->line = reader->line;
	reader->columns.count = 0;
	reader->has_settings = false;
	json_object_clear(reader->hosts);
	return 0;
}

static void copy_text(char *to, size_t size, const char *from)
{
	to[0] = '\0';
	text_append(to, size, "%s", from ? from : "");
	text_make_printable(to);
}

static void note_rank(struct reader *reader, const char *host)
{
	json_object_set_new_nocheck(reader->hosts, host ? host : "", json_null());
	reader->run->n_ranks++;
	reader->run->n_hosts = json_object_size(reader->hosts);
}

static bool is_plausible(struct nccl_measurement half)
{
	return half.time_us >= 0 && half.time_us < TIME_US_MAX && half.bus_gbytes_per_s >= 0 &&
	       half.bus_gbytes_per_s < 1e9;
}

static int add_row(struct reader *reader, struct nccl_row *row)
{
	struct nccl_run *run = reader->run;

	if (!is_plausible(row->halves[0]) || !is_plausible(row->halves[1]) ||
	    row->halves[0].time_us + row->halves[1].time_us == 0) {
		run->unread_rows++;
		return 0;
	}
	if (run->n_rows == NCCL_TESTS_ROWS_MAX)
		return error_set(reader->error, E2BIG, "a run has more than %u rows",
		                 NCCL_TESTS_ROWS_MAX);
	if (!(run->n_rows & (run->n_rows - 1))) {
		struct nccl_row *rows =
			reallocarray(run->rows, 2 * (size_t)run->n_rows + 1, sizeof(*rows));

		if (!rows)
			return error_set(reader->error, ENOMEM, "out of memory");
		run->rows = rows;
	}
	text_make_printable(row->variant);
	run->rows[run->n_rows++] = *row;
	return 0;
}

static void split(char *line, struct words *words)
{
	char *rest;

	words->count = 0;
	for (char *word = strtok_r(line, " \t\r", &rest); word && words->count < WORDS_MAX;
	     word = strtok_r(NULL, " \t\r", &rest))
		words->at[words->count++] = word;
}

/* The position of the nth word that is one of the two, from 0. */
static uint32_t find(const struct words *words, const char *name, const char *alias, unsigned nth)
{
	for (uint32_t i = 0; i < words->count; i++)
		if ((strcmp(words->at[i], name) == 0 || strcmp(words->at[i], alias) == 0) && !nth--)
			return i;
	return NONE;
}

static void read_header(struct columns *columns, const struct words *words)
{
	*columns = (struct columns){.variant = {find(words, "type", "", 0),
	                                        find(words, "redop", "op", 0),
	                                        find(words, "root", "", 0)}};
	for (unsigned half = 0; half < 2; half++) {
		columns->time[half] = find(words, "time", "cputime", half);
		columns->bus[half] = find(words, "busbw", "", half);
		/* The older "error" is a rounding difference, which need not be 0. */
		columns->wrong[half] = find(words, "#wrong", "", half);
	}
	columns->count = MIN_OF(words->count, find(words, "timestamp", "", 0));
}

/* NAN unless the word is a number. */
static double number_at(const struct words *words, uint32_t at)
{
	char *end = NULL;
	double value = at < words->count ? strtod(words->at[at], &end) : NAN;

	return end && !*end ? value : NAN;
}

static int read_row(struct reader *reader, const struct words *words, uint64_t bytes)
{
	const struct columns *columns = &reader->columns;
	struct nccl_row row = {.bytes = bytes};

	for (unsigned i = 0; i < ARRAY_SIZE(columns->variant); i++)
		if (columns->variant[i] < words->count &&
		    strcmp(words->at[columns->variant[i]], "-1") != 0)
			text_append(row.variant, sizeof(row.variant), "%s%s",
			            *row.variant ? " " : "", words->at[columns->variant[i]]);
	for (unsigned half = 0; half < 2 && columns->time[half] != NONE; half++) {
		row.halves[half] = (struct nccl_measurement){number_at(words, columns->time[half]),
		                                             number_at(words, columns->bus[half])};
		reader->run->wrong_values |= number_at(words, columns->wrong[half]) > 0;
	}
	return add_row(reader, &row);
}

static void drop_pending(struct reader *reader)
{
	if (reader->pending_text[0])
		reader->run->unread_rows++;
	reader->pending_text[0] = '\0';
}

static bool starts_row(const struct words *words, uint64_t *bytes)
{
	uint64_t count;

	return words->count >= 3 && text_to_uint(words->at[0], 0, INT64_MAX, bytes) == 0 &&
	       text_to_uint(words->at[1], 0, INT64_MAX, &count) == 0 &&
	       isalpha((unsigned char)words->at[2][0]);
}

/* A row is printed in three pieces, between which the library may log lines of its own. */
static int read_figures(struct reader *reader, char *line)
{
	struct words words;
	uint64_t bytes;

	split(line, &words);
	if (words.count <= reader->prefix_words)
		return 0;
	words.count -= reader->prefix_words;
	memmove((void *)words.at, (void *)&words.at[reader->prefix_words],
	        words.count * sizeof(*words.at));
	if (starts_row(&words, &bytes))
		drop_pending(reader);
	else if (!reader->pending_text[0] || isnan(number_at(&words, 0)))
		return 0;
	for (uint32_t i = 0; i < words.count; i++)
		text_append(reader->pending_text, LINE_BYTES_MAX, " %s", words.at[i]);
	snprintf(line, LINE_BYTES_MAX, "%s", reader->pending_text);
	split(line, &words);
	if (words.count < reader->columns.count || !starts_row(&words, &bytes))
		return 0;
	reader->pending_text[0] = '\0';
	return read_row(reader, &words, bytes);
}

static bool begins(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* Whichever of a run's opening lines comes first begins it: excerpts lack the earlier ones. */
static bool opens_run(const struct reader *reader, const char *remark, bool is_header)
{
	bool under_way = !reader->run || reader->columns.count || reader->run->finished;

	if (begins(remark, "nccl-tests version"))
		return true;
	if (begins(remark, "Collective test starting:") || begins(remark, "nThread"))
		return under_way || reader->has_settings;
	return under_way && (is_header || begins(remark, "Using devices"));
}

static int read_remark(struct reader *reader, char *line, char *hash)
{
	char *remark = hash + 1 + strspn(hash + 1, " \t");
	bool is_header = begins(remark, "size") && strstr(remark, "busbw");
	struct words words;

	drop_pending(reader);
	if (opens_run(reader, remark, is_header) && begin_run(reader))
		return -E2BIG;
	if (!reader->run)
		return 0;
	reader->has_settings |= begins(remark, "nThread");
	if (begins(remark, "Out of bounds values")) {
		reader->run->finished = true;
		reader->run->printed_ok = strstr(remark, "OK");
		reader->run->wrong_values |= !reader->run->printed_ok;
	}

	bool is_rank = begins(remark, "Rank"),
	     is_name = begins(remark, "Collective test starting:");

	split(remark, &words);
	if (is_name && words.count > 3)
		copy_text(reader->run->collective, NCCL_TESTS_WORD_SIZE, words.at[3]);
	if (is_rank && find(&words, "on", "", 0) < words.count - 1)
		note_rank(reader, words.at[find(&words, "on", "", 0) + 1]);
	if (is_header) {
		read_header(&reader->columns, &words);
		*hash = '\0';
		split(line, &words);
		reader->prefix_words = words.count;
	}
	return 0;
}

/* Cuts "host:pid:tid [0] NCCL INFO ..." off, also where it follows a figure with no space. */
static void cut_library_line(char *line)
{
	char *at = strstr(line, " NCCL INFO");

	if (!at && !(at = strstr(line, " NCCL WARN")))
		return;
	*at = '\0';
	at = strrchr(line, '[');
	at = at && at > line ? at - 1 : line;
	while (at > line && at[-1] != ' ')
		at--;

	/* What is left of a glued word is the figure, if there is one, or stands in for a word. */
	size_t figure = strspn(at, "0123456789.-");
	bool is_glued = at > line && at[-1] == ' ';

	if (is_glued && !figure)
		*at++ = '?';
	at[is_glued ? figure : 0] = '\0';
}

/* A log that was copied from a terminal has colour codes and no-break spaces. */
static void make_plain(char *line)
{
	char *to = line;

	for (const char *at = line; *at; at++)
		if (begins(at, "\033[")) {
			at += 1 + strspn(at + 2, "0123456789;");
			at += at[1] != '\0';
		} else if (begins(at, "\xc2\xa0")) {
			*to++ = ' ';
			at++;
		} else {
			*to++ = *at;
		}
	*to = '\0';
}

static int read_line(struct reader *reader, char *line)
{
	make_plain(line);
	if (strstr(line, "Test ") && strstr(line, " failure ")) {
		if (!reader->run && begin_run(reader))
			return -E2BIG;
		line[strcspn(line, "\r")] = '\0';
		if (!reader->run->failure[0])
			copy_text(reader->run->failure, sizeof(reader->run->failure), line);
		return 0;
	}
	cut_library_line(line);

	char *hash = strchr(line, '#');

	if (hash)
		return read_remark(reader, line, hash);
	return reader->columns.count && !reader->run->finished ? read_figures(reader, line) : 0;
}

static int read_text(struct reader *reader, const char *text, size_t length)
{
	char line[LINE_BYTES_MAX];
	int status = 0;

	for (size_t at = 0, size; !status && at < length; at += size + 1) {
		const char *end = memchr(text + at, '\n', length - at);

		size = end ? (size_t)(end - text) - at : length - at;
		snprintf(line, sizeof(line), "%.*s", (int)MIN_OF(size, sizeof(line) - 1),
		         text + at);
		reader->line++;
		status = read_line(reader, line);
	}
	drop_pending(reader);
	return status;
}

static const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text + strspn(text, " ") : "";
}

static int read_result(struct reader *reader, const json_t *result)
{
	static const char *const keys[] = {"out_of_place", "in_place"};
	json_int_t bytes = json_integer_value(json_object_get(result, "size"));
	struct nccl_row row = {.bytes = MAX_OF(bytes, 0)};
	const char *root = text_of(result, "root");

	text_append(row.variant, sizeof(row.variant), "%s %s", text_of(result, "type"),
	            text_of(result, "redop"));
	if (*root && strcmp(root, "-1") != 0)
		text_append(row.variant, sizeof(row.variant), " %s", root);
	for (unsigned i = 0; i < 2; i++) {
		const json_t *half = json_object_get(result, keys[i]);
		const json_t *time = json_object_get(half, "time");

		row.halves[i] = (struct nccl_measurement){
			json_number_value(time ? time : json_object_get(half, "cpu_time")),
			json_number_value(json_object_get(half, "bus_bw"))};
		reader->run->wrong_values |= json_number_value(json_object_get(half, "nwrong")) > 0;
	}
	return add_row(reader, &row);
}

/* Its copy of the environment may hold secrets, and is not read. */
static int read_json(struct reader *reader, const json_t *root)
{
	const json_t *config = json_object_get(root, "config"), *item;
	const json_t *verdict = json_object_get(json_object_get(root, "out_of_bounds"), "okay");
	const char *program = json_string_value(json_array_get(json_object_get(root, "args"), 0));
	int status = config || json_object_get(root, "results") ? begin_run(reader) : 0;
	struct nccl_run *run = reader->run;
	size_t i;

	if (!run)
		return status;
	copy_text(run->collective, sizeof(run->collective), program ? basename(program) : NULL);
	run->finished = verdict;
	run->printed_ok =
		json_is_true(verdict) || strcmp(json_string_value(verdict) ?: "", "true") == 0;
	run->wrong_values = run->finished && !run->printed_ok;
	json_array_foreach(json_object_get(config, "devices"), i, item)
		note_rank(reader, text_of(item, "hostname"));
	/* With several GPUs to a process, only each process's first is listed. */
	run->n_ranks *= CLAMP(json_integer_value(json_object_get(config, "ngpus")), 1, 1024) *
	                CLAMP(json_integer_value(json_object_get(config, "nthreads")), 1, 1024);
	json_array_foreach(json_object_get(root, "results"), i, item)
		if ((status = read_result(reader, item)))
			break;
	return status;
}

static int read_either(struct reader *reader, const char *text, size_t length)
{
	size_t at = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0, first = at;

	while (first < length && isspace((unsigned char)text[first]))
		first++;
	if (first == length || text[first] != '{')
		return read_text(reader, text + at, length - at);

	json_t *root = document_parse(text, length, reader->error);
	int status = root ? read_json(reader, root) : -EINVAL;

	json_decref(root);
	return status;
}

int nccl_log_read(struct nccl_log *log, const char *text, size_t length, struct error *error)
{
	*log = (struct nccl_log){calloc(NCCL_TESTS_RUNS_MAX, sizeof(*log->runs)), 0};

	struct reader reader = {.log = log, .hosts = json_object(), .error = error};
	int status = log->runs && reader.hosts ? read_either(&reader, text, length)
	                                       : error_set(error, ENOMEM, "out of memory");

	json_decref(reader.hosts);
	if (status || log->n_runs)
		return status;
	return error_set(error, EINVAL,
	                 "no nccl-tests run found; expected UTF-8 text with a header such as "
	                 "\"# size count type ... busbw\", or the JSON of -J");
}

void nccl_log_fini(struct nccl_log *log)
{
	for (uint32_t i = 0; i < log->n_runs; i++)
		free(log->runs[i].rows);
	free(log->runs);
}
