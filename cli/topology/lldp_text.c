/* lldpctl's plain, keyvalue and XML output, and the tables that SONiC and Arista print. */
#include "cli/topology/lldp.h"

#define TABLE_COLUMNS 5

enum slot {
	LOCAL_PORT,
	NAME,
	CHASSIS,
	PORT,
	DESCRIPTION,
	SLOTS
};

struct scan {
	struct reading *reading;
	char slots[SLOTS][NAME_SIZE];
	bool forwards, station;
	enum {
		OUTSIDE,
		IN_CHASSIS,
		IN_PORT
	} section; /* of XML */
	enum {
		NO_TABLE,
		SONIC_TABLE,
		ARISTA_TABLE
	} table;
	size_t starts[TABLE_COLUMNS + 1]; /* of SONiC's columns */
};

static void set(struct scan *scan, enum slot slot, const char *text, size_t length)
{
	char copy[2 * NAME_SIZE];

	snprintf(copy, sizeof(copy), "%.*s", (int)MIN_OF(length, sizeof(copy) - 1), text);
	name_trim(copy, scan->slots[slot]);
}

static void flush(struct scan *scan)
{
	if (*scan->slots[LOCAL_PORT])
		lldp_add(scan->reading,
		         &(struct neighbour){scan->slots[LOCAL_PORT], scan->slots[NAME],
		                             scan->slots[CHASSIS], scan->slots[PORT],
		                             scan->slots[DESCRIPTION], scan->forwards,
		                             scan->station});
	memset(scan->slots, 0, sizeof(scan->slots));
	scan->forwards = scan->station = false;
}

static void take_capability(struct scan *scan, const char *text)
{
	scan->forwards |= strstr(text, "Bridge") || strstr(text, "Router");
	scan->station |= strstr(text, "Station") != NULL;
}

/* The text after a label that begins it, or NULL. */
static const char *after(const char *text, const char *label)
{
	if (strncasecmp(text, label, strlen(label)) != 0)
		return NULL;
	return text + strlen(label) + strspn(text + strlen(label), " \t");
}

static void read_plain(struct scan *scan, const char *line)
{
	static const char *const labels[SLOTS] = {
		"Interface:", "SysName:", "ChassisID:", "PortID:", "PortDescr:"};
	const char *value;

	for (enum slot slot = 0; slot < SLOTS; slot++) {
		value = after(line, labels[slot]);
		if (!value)
			continue;
		if (slot == LOCAL_PORT)
			flush(scan);
		/* An ID follows its type, as in "ifname swp1". */
		if (slot == CHASSIS || slot == PORT)
			value = strchr(value, ' ') ?: value;
		set(scan, slot, value, strcspn(value, slot == LOCAL_PORT ? "," : ""));
	}
	value = after(line, "Capability:");
	if (value && strstr(value, ", on"))
		take_capability(scan, value);
}

/* As in lldp.swp1.chassis.name=spine1. A port's name may hold dots itself. */
static void read_keyvalue(struct scan *scan, char *key)
{
	char *value = strchr(key, '=');

	if (!value)
		return;
	*value++ = '\0';

	const char *chassis = strstr(key, ".chassis."), *port = strstr(key, ".port.");
	const char *last = strrchr(key, '.');

	if (last && strcmp(last, ".via") == 0)
		flush(scan);
	if (!chassis && !port)
		return;

	size_t length = (chassis ?: port) - key;

	if (strlen(scan->slots[LOCAL_PORT]) != length ||
	    strncmp(scan->slots[LOCAL_PORT], key, length) != 0)
		flush(scan);
	set(scan, LOCAL_PORT, key, length);
	key += length + strlen(chassis ? ".chassis." : ".port.");
	if (name_among(key, "mac ifname ifalias local ip"))
		set(scan, chassis ? CHASSIS : PORT, value, SIZE_MAX);
	else if (strcmp(key, chassis ? "name" : "descr") == 0)
		set(scan, chassis ? NAME : DESCRIPTION, value, SIZE_MAX);
	else if (chassis && strcmp(value, "on") == 0)
		take_capability(scan, key);
}

/* lldpd's XML is flat enough to be read a tag at a time. */
static void read_tag(struct scan *scan, const char *tag)
{
	const char *name = strstr(tag, " name=\""), *text = strchr(tag, '>');

	text = text ? text + 1 : "";
	if (after(tag, "interface ") && name) {
		flush(scan);
		set(scan, LOCAL_PORT, name + 7, strcspn(name + 7, "\""));
	} else if (after(tag, "chassis")) {
		scan->section = IN_CHASSIS;
	} else if (after(tag, "port ") || after(tag, "port>")) {
		scan->section = IN_PORT;
	} else if (after(tag, "/chassis") || after(tag, "/port>")) {
		scan->section = OUTSIDE;
	} else if (scan->section != OUTSIDE && after(tag, "id ")) {
		set(scan, scan->section == IN_PORT ? PORT : CHASSIS, text, SIZE_MAX);
	} else if (scan->section != OUTSIDE &&
	           after(tag, scan->section == IN_PORT ? "descr" : "name")) {
		set(scan, scan->section == IN_PORT ? DESCRIPTION : NAME, text, SIZE_MAX);
	} else if (after(tag, "capability ") && strstr(tag, "enabled=\"on\"")) {
		take_capability(scan, tag);
	}
}

/* Cells may be empty or hold spaces, so they are cut where the header's words begin. */
static void find_columns(struct scan *scan, const char *header)
{
	size_t at = strspn(header, " ");

	for (unsigned column = 0; column < TABLE_COLUMNS; column++) {
		scan->starts[column] = header[at] ? at : SIZE_MAX;
		at += strcspn(header + at, " ");
		at += strspn(header + at, " ");
	}
	scan->starts[0] = 0;
	scan->starts[TABLE_COLUMNS] = SIZE_MAX;
}

static void read_sonic_row(struct scan *scan, const char *line)
{
	static const enum slot slots[TABLE_COLUMNS] = {LOCAL_PORT, NAME, PORT, CHASSIS,
	                                               DESCRIPTION};
	size_t length = strlen(line);

	for (unsigned column = 0; column < TABLE_COLUMNS && scan->starts[column] < length;
	     column++) {
		size_t start = scan->starts[column];

		if (column && line[start - 1] != ' ')
			census_fail(scan->reading->census, "this row is out of line with the "
			                                   "header; save the table as printed");
		set(scan, slots[column], line + start, scan->starts[column + 1] - start);
	}
	/* That slot held the capabilities. */
	scan->forwards = strpbrk(scan->slots[CHASSIS], "BR");
	scan->slots[CHASSIS][0] = '\0';
	flush(scan);
}

/* A port, a device, the far port, which may hold spaces, and a time to live. */
static void read_arista_row(struct scan *scan, const char *line)
{
	const char *end = line + strlen(line);

	while (end > line && strchr(" \t", end[-1]))
		end--;

	const char *digits = end;

	while (end > line && strchr("0123456789", end[-1]))
		end--;
	if (end == digits || end == line || !strchr(" \t", end[-1]))
		return;
	for (enum slot slot = LOCAL_PORT; slot <= NAME; slot++) {
		set(scan, slot, line, strcspn(line, " \t"));
		line += strcspn(line, " \t");
		line += strspn(line, " \t");
	}
	set(scan, PORT, line, end > line ? end - line : 0);
	flush(scan);
}

static void read_line(struct scan *scan, char *line)
{
	char *start = line + strspn(line, " \t");

	if (strcasestr(start, "lldp") && strpbrk(start, "#$>") && *start != '<') {
		flush(scan);
		if (lldp_take_prompt(scan->reading, start))
			scan->table = NO_TABLE;
	}
	if (after(start, "LocalPort") ||
	    (after(start, "Port") && strcasestr(start, "Neighbor Device"))) {
		scan->table = after(start, "LocalPort") ? SONIC_TABLE : ARISTA_TABLE;
		find_columns(scan, line);
		lldp_reporter(scan->reading, true);
	} else if (after(start, "Total entries") || after(start, "Last table change")) {
		scan->table = NO_TABLE;
	} else if (!*start || *start == '-') {
		return;
	} else if (scan->table == SONIC_TABLE) {
		read_sonic_row(scan, line);
	} else if (scan->table == ARISTA_TABLE) {
		read_arista_row(scan, start);
	} else if (*start == '<') {
		while (start)
			read_tag(scan, strsep(&start, "<"));
	} else if (strncmp(start, "lldp.", 5) == 0) {
		read_keyvalue(scan, start + 5);
	} else {
		read_plain(scan, start);
	}
}

bool lldp_text_read(struct reading *reading, char *text)
{
	static const char *const signs[] = {"LLDP neighbors:", "via: LLDP",
	                                    ".chassis.",       "<lldp",
	                                    "RemotePortID",    "Neighbor Device ID"};
	struct scan scan = {.reading = reading};
	bool recognized = false;

	for (size_t i = 0; i < ARRAY_SIZE(signs) && !recognized; i++)
		recognized = strcasestr(text, signs[i]);
	if (!recognized)
		return false;
	for (char *line; (line = next_line(reading->census, &text));)
		read_line(&scan, line);
	flush(&scan);
	lldp_reporter(reading, false);
	return true;
}
