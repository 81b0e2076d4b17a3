/* topology.conf and `scontrol show topology`. They name no ports, so they give only locality. */
#include "cli/topology/formats.h"
#include "localizer/jobs/hostlist.h"

struct group {
	struct census *census;
	const char *name;
};

static void add_host(const char *name, void *context)
{
	const struct group *group = context;
	uint32_t device = census_device(group->census, name);

	census_weigh(group->census, device, -WEIGHT_STATED);
	census_member(group->census, group->name, NULL, device);
}

static void add_child(const char *name, void *context)
{
	const struct group *group = context;

	census_member(group->census, group->name, census_name(group->census, name, "switch"), NONE);
}

/* Slurm allows spaces around an equals sign. */
static void close_gaps(char *line)
{
	char *to = line;

	for (const char *from = line; *from; from++) {
		if (*from == '=') {
			while (to > line && strchr(" \t", to[-1]))
				to--;
			from += strspn(from + 1, " \t");
			*to++ = '=';
		} else if (*from != '"') {
			*to++ = *from;
		}
	}
	*to = '\0';
}

static void read_line(struct census *census, char *line)
{
	struct group group = {.census = census};
	const char *hosts = "", *children = "";
	struct error error;

	line[strcspn(line, "#")] = '\0';
	close_gaps(line);
	for (char *value; (value = strsep(&line, " \t"));) {
		const char *key = strsep(&value, "=");

		if (!value || strcmp(value, "(null)") == 0)
			continue;
		if (name_among(key, "switchname blockname"))
			group.name = census_name(census, value, "switch");
		else if (name_among(key, "nodes"))
			hosts = value;
		else if (name_among(key, "switches"))
			children = value;
	}
	if (!group.name && (*hosts || *children))
		census_fail(census, "SwitchName or BlockName is missing");
	if (!group.name)
		return;
	census_member(census, group.name, NULL, NONE);
	/* scontrol repeats all the hosts below an upper switch. */
	if ((*children || *hosts) &&
	    hostlist_expand(*children ? children : hosts, *children ? add_child : add_host, &group,
	                    &error))
		census_fail(census, "%s", error.text);
}

void slurm_topology_read(struct census *census, char *text)
{
	for (char *at = text; (at = strstr(at, "\\\n"));)
		memset(at, '"', 2); /* a continued line; the quotes are dropped later */
	for (char *line; (line = next_line(census, &text));)
		read_line(census, line);
}
