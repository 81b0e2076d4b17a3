#include "cli/topology/formats.h"

#include <ctype.h>

#include "cli/topology/lldp.h"

#define FILLER_WORDS                                                                            \
	"lldp lldpctl lldpcli lldpd show neighbors neighbours table detail details json json0 " \
	"keyvalue kv xml txt text log out output config db"

/* Takes "lldp", "json" and their like off both ends, as in lldp_leaf1.json. */
static void drop_fillers(char *name)
{
	for (char *at = name + strlen(name); at >= name; at--) {
		if (at > name && !strchr("-_. ", at[-1]))
			continue;
		if (!name_among(at, FILLER_WORDS))
			break;
		at[at > name ? -1 : 0] = '\0';
	}
	for (size_t length; name[length = strcspn(name, "-_. ")];) {
		char word[NAME_SIZE];

		snprintf(word, sizeof(word), "%.*s", (int)length, name);
		if (!name_among(word, FILLER_WORDS))
			break;
		memmove(name, name + length + 1, strlen(name + length));
	}
}

/* By the file's name, or by its folder's, as in leaf1/lldp.json. */
static void name_by_path(const char *path, char name[NAME_SIZE])
{
	const char *end = path + strlen(path);

	*name = '\0';
	if (strcmp(path, "-") == 0 || strncmp(path, "/dev/", 5) == 0)
		end = path;
	for (unsigned tries = 0; tries < 2 && end > path && !*name; tries++) {
		const char *slash = memrchr(path, '/', end - path),
			   *start = slash ? slash + 1 : path;

		snprintf(name, NAME_SIZE, "%.*s", (int)(end - start), start);
		drop_fillers(name);
		end = slash ?: path;
	}
	if (!isalnum((unsigned char)*name))
		snprintf(name, NAME_SIZE, "local");
}

uint32_t reading_device(struct reading *reading)
{
	struct census *census = reading->census;
	char name[NAME_SIZE];

	if (reading->device || *reading->found_device)
		return census_device(census, reading->device ?: reading->found_device);
	name_by_path(reading->path, name);
	if (!reading->named_by_path)
		census_note(census, NOTE_ASSUMED,
		            "%s does not name its device, so it is \"%s\"; write NAME=FILE to "
		            "change that",
		            reading->path, name);
	reading->named_by_path = true;
	return census_device(census, name);
}

/* The first line that begins with the word, in any letter case, and then one of the followers. */
static char *find_line(char *text, const char *word, const char *followers)
{
	for (char *line = text; line; line = strchr(line, '\n')) {
		line += strspn(line, " \t\n");
		if (strncasecmp(line, word, strlen(word)) == 0) {
			const char *after = line + strlen(word);

			after += strspn(after, " \t");
			if (*after && strchr(followers, *after))
				return line;
		}
	}
	return NULL;
}

static char *skip_comments(char *text)
{
	for (;;) {
		text += strspn(text, " \t\n");
		if (*text == '#' || strncmp(text, "//", 2) == 0)
			text = strchrnul(text, '\n');
		else if (strncmp(text, "/*", 2) == 0 && strstr(text + 2, "*/"))
			text = strstr(text + 2, "*/") + 2;
		else
			return text;
	}
}

static bool is_dot(char *text)
{
	char word[16] = "", next;

	text = skip_comments(text);
	snprintf(word, sizeof(word), "%.*s", (int)MIN_OF(strcspn(text, " \t\n{\""), 15), text);
	text += strlen(word);
	next = text[strcspn(text, "{,;")];
	return name_among(word, "graph digraph strict") && next == '{';
}

/* Drops what terminals, web pages and chats add: colours, no-break spaces and Markdown's fences. */
static void undo_pasting(char *text)
{
	char *to = text;

	for (const char *from = text; *from;) {
		if (from[0] == '\x1b' && from[1] == '[') {
			from += 2 + strspn(from + 2, "0123456789;?");
			from += isalpha((unsigned char)*from) != 0;
		} else if (from[0] == '\xc2' && from[1] == '\xa0') {
			from += 2;
			*to++ = ' ';
		} else if (*from == '`' && (to == text || to[-1] == '\n') &&
		           strncmp(from, "```", 3) == 0) {
			from = strchrnul(from, '\n');
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
}

/* A capture from a terminal has the command above its output. */
static char *find_json(struct reading *reading, char *text)
{
	char *start = skip_comments(text), *second = strchrnul(start, '\n');
	char first[256];

	if (*start == '{' && start[1] != '{')
		return start;
	if (*start == '[' && strchr("{[]", start[1 + strspn(start + 1, " \t\n")]))
		return start;
	snprintf(first, sizeof(first), "%.*s", (int)MIN_OF(second - start, 255), start);
	second += strspn(second, " \t\n");
	if (*second != '{' || !strstr(first, "json"))
		return NULL;
	lldp_take_prompt(reading, first);
	return second;
}

static void recognize(struct reading *reading, char *text)
{
	struct census *census = reading->census;
	char *json = find_json(reading, text);

	if (!text[strspn(text, " \t\n")]) {
		census_fail(census, "the file is empty");
	} else if (json) {
		for (char *at = text; at < json; at++)
			*at = *at == '\n' ? '\n' : ' ';
		json_files_read(reading, text);
	} else if (is_dot(text)) {
		dot_read(census, text);
	} else if (sheet_read(census, text)) {
		return;
	} else if (find_line(text, "topology", ":") && !strstr(text, "cluster_default")) {
		clab_read(census, text);
	} else if (find_line(text, "SwitchName", "=") || find_line(text, "BlockName", "=")) {
		slurm_topology_read(census, text);
	} else if (!lldp_text_read(reading, text)) {
		census_fail(
			census,
			"not a known format: containerlab, topology.dot, LLDP, config_db.json, "
			"NetBox or Slurm's topology.conf, with no title above it; or a table, "
			"whose "
			"header is like device_a,port_a,device_b,port_b or device,port,address");
	}
}

void formats_read(struct census *census, const char *path, const char *device, char *text)
{
	struct reading reading = {.census = census, .path = path, .device = device};

	undo_pasting(text);
	census_begin_file(census, path);
	if (!census->failed)
		recognize(&reading, text);
	census_end_file(census);
}

void formats_finish(struct census *census)
{
	if (census->cables_seen < census->cables_promised)
		census_fail(
			census,
			"NetBox has %u cables, but the pages given hold %u; add the other pages",
			census->cables_promised, census->cables_seen);
}
