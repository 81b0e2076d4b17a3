#include "hooks/frr/running.h"

#include <stdlib.h>
#include <string.h>

#define WORD_SIZE 128
#define WORD "%127s"

/* What the latest unindented line began. */
struct section {
	json_t *block; /* of ours */
	char interface[WORD_SIZE];
	bool is_bgp;
	json_t *filters; /* of the address family within it */
};

static void read_list(char *line, struct state *ours)
{
	char *entry = strstr(line, " seq ");

	if (!entry)
		return;
	*entry++ = '\0';
	state_add_line(state_block(ours->lists, line), "%s", entry);
}

static struct section read_heading(char *line, struct survey *survey)
{
	struct section section = {0};
	char name[WORD_SIZE];

	if (sscanf(line, "nexthop-group " WORD, name) == 1 && state_is_ours(name)) {
		section.block = state_block(survey->ours.groups, line);
	} else if (sscanf(line, "pbr-map " WORD, name) == 1 && state_is_ours(name)) {
		section.block = state_block(survey->ours.sequences, line);
	} else if (sscanf(line, "%*s prefix-list " WORD, name) == 1 && state_is_ours(name)) {
		read_list(line, &survey->ours);
	} else if (sscanf(line, "router bgp " WORD, name) == 1 && !strstr(line, " v")) {
		section.is_bgp = true; /* neither of a VRF nor of a view */
		survey->as_number = strtoul(name, NULL, 10);
	} else if (sscanf(line, "interface " WORD, name) == 1) {
		memcpy(section.interface, name, sizeof(name));
	}
	return section;
}

static void read_bgp_line(const char *line, struct section *section, struct state *ours)
{
	char neighbour[WORD_SIZE], name[WORD_SIZE];

	if (strcmp(line, "address-family ipv4 unicast") == 0)
		section->filters = ours->filters[0];
	else if (strcmp(line, "address-family ipv6 unicast") == 0)
		section->filters = ours->filters[1];
	else if (strcmp(line, "exit-address-family") == 0)
		section->filters = NULL;
	else if (section->filters &&
	         sscanf(line, "neighbor " WORD " prefix-list " WORD, neighbour, name) == 2 &&
	         state_is_ours(name))
		json_object_set_new(section->filters, neighbour, json_string(name));
}

static void read_indented(const char *line, struct section *section, struct survey *survey)
{
	char name[WORD_SIZE];

	if (section->block)
		state_add_line(section->block, "%s", line);
	else if (section->is_bgp)
		read_bgp_line(line, section, &survey->ours);
	else if (*section->interface && sscanf(line, "pbr-policy " WORD, name) == 1)
		json_object_set_new(state_is_ours(name) ? survey->ours.policies
		                                        : survey->their_policies,
		                    section->interface, json_string(name));
}

void running_read(const char *text, struct survey *survey)
{
	struct section section = {0};
	char line[STATE_LINE_SIZE];

	for (size_t length; *text; text += length + (text[length] != '\0')) {
		length = strcspn(text, "\n");
		if (length >= sizeof(line))
			continue;
		snprintf(line, sizeof(line), "%.*s", (int)length, text);
		if (*line == ' ')
			read_indented(line + strspn(line, " "), &section, survey);
		else
			section = read_heading(line, survey);
	}
}
