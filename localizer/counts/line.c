#include "localizer/counts/line.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define PLAIN_DIGITS_MAX 15

/*
 * Building a JSON tree for each line would take most of a run. So a line in the documented form,
 * with plain ASCII names, is matched directly, and jansson judges every other.
 */
struct scan {
	const char *at, *end;
};

static void skip_space(struct scan *scan)
{
	while (scan->at < scan->end && (*scan->at == ' ' || *scan->at == '\r'))
		scan->at++;
}

static inline bool take(struct scan *scan, const char *token)
{
	size_t length = strlen(token);

	skip_space(scan);
	if ((size_t)(scan->end - scan->at) < length || memcmp(scan->at, token, length) != 0)
		return false;
	scan->at += length;
	return true;
}

static bool take_name(struct scan *scan, char name[NAME_MAX_BYTES + 1])
{
	size_t length = 0;

	if (!take(scan, "\""))
		return false;
	while (scan->at < scan->end && length<NAME_MAX_BYTES && * scan->at> ' ' &&
	       *scan->at <= '~' && *scan->at != '"' && *scan->at != '\\')
		name[length++] = *scan->at++;
	name[length] = '\0';
	return length > 0 && scan->at < scan->end && *scan->at++ == '"';
}

static bool take_count(struct scan *scan, const char *key, double *count)
{
	if (!take(scan, ",") || !take(scan, key) || !take(scan, ":"))
		return false;
	skip_space(scan);

	const char *first = scan->at;

	for (*count = 0; scan->at < scan->end && *scan->at >= '0' && *scan->at <= '9'; scan->at++)
		*count = *count * 10 + (*scan->at - '0');
	return scan->at - first == 1 ||
	       (scan->at > first && scan->at - first <= PLAIN_DIGITS_MAX && *first != '0');
}

static bool match_plain(struct scan scan, struct path_line *line)
{
	if (!take(&scan, "{") || !take(&scan, "\"path\"") || !take(&scan, ":") || !take(&scan, "["))
		return false;
	line->n_devices = 0;
	do {
		if (line->n_devices == TRACE_DEVICES_MAX ||
		    !take_name(&scan, line->devices[line->n_devices++]))
			return false;
	} while (take(&scan, ","));
	if (!take(&scan, "]") || !take_count(&scan, "\"sent\"", &line->sent) ||
	    !take_count(&scan, "\"lost\"", &line->lost) || !take(&scan, "}"))
		return false;
	skip_space(&scan);
	return scan.at == scan.end;
}

static double read_count(const struct field *root, const char *key)
{
	double count = field_get_real(root, key, 0, TRACE_PACKETS_MAX, -1);

	if (count < 0)
		field_fail_at(root, key, "missing; add it");
	else if (count != floor(count))
		field_fail_at(root, key, "expected a whole number of packets, not %g", count);
	return count;
}

static void read_fields(const struct field *root, struct path_line *line)
{
	struct field path = field_member(root, "path");

	if (!path.value)
		field_fail(root, "expected an object with \"path\", \"sent\" and \"lost\"");
	line->n_devices = field_array(&path, TRACE_DEVICES_MAX);
	for (uint32_t i = 0; i < line->n_devices; i++) {
		struct field device = field_element(&path, i);
		const char *name = field_name(&device);

		if (name)
			memcpy(line->devices[i], name, strlen(name) + 1);
	}
	line->sent = read_count(root, "sent");
	line->lost = read_count(root, "lost");
}

static int parse_json(const char *text, size_t length, struct path_line *line, struct error *error)
{
	json_error_t problem;
	json_t *json = json_loadb(text, length, JSON_REJECT_DUPLICATES, &problem);
	struct field root = field_root(json, error);

	if (!json)
		return error_set(error, EINVAL,
		                 "column %d: %s; write one JSON object on each line, in UTF-8",
		                 problem.column, problem.text);
	read_fields(&root, line);
	json_decref(json);
	return field_failed(&root) ? -EINVAL : 0;
}

int line_parse(const char *text, size_t length, struct path_line *line, struct error *error)
{
	if (!match_plain((struct scan){text, text + length}, line) &&
	    parse_json(text, length, line, error))
		return -EINVAL;
	if (line->n_devices < 2)
		return error_set(error, EINVAL, "path: name at least two devices");
	if (line->lost > line->sent)
		return error_set(error, EINVAL, "lost: %.0f is more than the %.0f sent", line->lost,
		                 line->sent);
	return 0;
}

int line_resolve(const struct path_line *line, const struct topology *topology, uint32_t *segments,
                 struct error *error)
{
	for (uint32_t i = 0, from = NONE; i < line->n_devices; i++) {
		uint32_t to = topology_find_node(topology, line->devices[i]);

		if (to == NONE)
			return error_set(error, ENOENT, "the topology has no device \"%s\"",
			                 line->devices[i]);
		if (i > 0 &&
		    (segments[i - 1] = topology_segment_between(topology, from, to)) == NONE)
			return error_set(error, ENOENT, "the topology has no link from %s to %s",
			                 line->devices[i - 1], line->devices[i]);
		from = to;
	}
	return 0;
}
