#include "cli/topology/lldp.h"

#include <ctype.h>

#include "common/base/text.h"

/* What devices call themselves until they are given a name. */
#define FACTORY_NAMES "localhost localhost.localdomain (none) not advertised null"

uint32_t lldp_reporter(struct reading *reading, bool is_switch)
{
	uint32_t device = reading_device(reading);

	if (device != NONE)
		reading->census->devices[device].reported = true;
	census_list(reading->census, device);
	census_weigh(reading->census, device, is_switch ? 2 * WEIGHT_PORT : 0);
	return device;
}

/* Whether a neighbour's text can serve as a name. Arista puts some in quotes. */
static bool clean(const char *text, char name[NAME_SIZE])
{
	name_trim(text, name);

	size_t length = strlen(name);

	if (length >= 2 && name[0] == '"' && name[length - 1] == '"') {
		char inner[NAME_SIZE];

		snprintf(inner, sizeof(inner), "%.*s", (int)length - 2, name + 1);
		name_trim(inner, name);
	}
	return *name && text_is_printable(name);
}

/* Hosts send a MAC address and Junos a number, with the port's name as its description. */
static bool name_in_description(const char *description, char port[NAME_SIZE])
{
	const char *as =
		strncmp(description, "Interface ", 10) == 0 ? strstr(description, " as ") : NULL;

	return clean(as ? as + 4 : description, port) && isalpha((unsigned char)*port) &&
	       strpbrk(port, "0123456789") && !strchr(port, ' ') && !strchr(port, '=') &&
	       port_sense(port) != PORT_UNKNOWN;
}

static bool find_port(const struct neighbour *neighbour, char port[NAME_SIZE], enum end_kind *kind)
{
	char described[NAME_SIZE];
	bool given = clean(neighbour->port, port);

	*kind = END_ADVERTISED;
	if (given && !name_is_mac(port) && port[strspn(port, "0123456789")])
		return true;
	*kind = END_VAGUE;
	if (!name_in_description(neighbour->description, described))
		return given;
	memcpy(port, described, NAME_SIZE);
	return true;
}

/* A chassis that several names share is of no use in naming a neighbour. */
static void remember_chassis(struct census *census, const char *chassis, uint32_t device)
{
	char id[NAME_SIZE];
	uint64_t key = census_key(0, name_squash(chassis, id));

	if (*id && census_put(census, &census->by_chassis, key, device) != device)
		intmap_entry(&census->by_chassis, key)->value = CHASSIS_SHARED;
}

void lldp_add(struct reading *reading, const struct neighbour *neighbour)
{
	struct census *census = reading->census;
	char name[NAME_SIZE], port[NAME_SIZE];
	bool named = clean(neighbour->name, name) && !name_among(name, FACTORY_NAMES);
	struct claim claim = {.observed = true};
	enum end_kind kind;

	if (!named)
		clean(neighbour->chassis, name);
	if (!find_port(neighbour, port, &kind) ||
	    (!*name && !(name_is_mac(neighbour->port) && clean(neighbour->port, name)))) {
		census_skip(census, "neighbours without a name or a port");
		return;
	}
	claim.ends[0].device = lldp_reporter(reading, false);
	claim.ends[0].port = census_name(census, neighbour->local_port, "port");
	claim.ends[1] = census_end(census, name, port);
	claim.ends[1].kind = kind;
	if (census->failed)
		return;

	uint32_t device = claim.ends[1].device;

	if (!named || name_is_mac(name))
		census->devices[device].nameless = true;
	else
		remember_chassis(census, neighbour->chassis, device);
	/* A host that runs containers calls itself a bridge and a router too. */
	if (neighbour->forwards || neighbour->station)
		census_weigh(census, device, neighbour->forwards ? WEIGHT_HINT : -WEIGHT_PLATFORM);
	else if (name_is_mac(neighbour->port))
		census_weigh(census, device, -1);
	census_claim(census, claim);
}

bool lldp_take_prompt(struct reading *reading, const char *line)
{
	const char *mark = strpbrk(line, "#$>"), *start = line;

	if (!mark || !strcasestr(mark, "lldp") || memchr(line, '<', mark - line))
		return false;
	if (memchr(line, '@', mark - line))
		start = strchr(line, '@') + 1;

	size_t length = strcspn(start, ":#$>(] \t");

	if (length == 0 || length >= NAME_SIZE || (start == line && start[length] == ' '))
		return false;
	snprintf(reading->found_device, NAME_SIZE, "%.*s", (int)length, start);
	return true;
}
