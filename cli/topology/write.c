/* Writes a topology file with an entry on each line, and without building it in memory. */
#include <stdlib.h>
#include <string.h>

#include "cli/topology/cabling.h"

/* Names are printable, so only these two need escaping. */
static void put_text(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putc_unlocked('\\', out);
		putc_unlocked(*text, out);
	}
}

static void put_quoted(FILE *out, const char *before, const char *text)
{
	fputs(before, out);
	putc_unlocked('"', out);
	put_text(out, text);
	putc_unlocked('"', out);
}

static void put_member(FILE *out, const char *key, const char *text)
{
	if (!text)
		return;
	put_quoted(out, ", ", key);
	put_quoted(out, ": ", text);
}

/* Begins an object in a list, and returns what goes before the next one. */
static const char *put_named(FILE *out, const char *before, const char *name, bool own_line)
{
	fputs(before, out);
	put_quoted(out, own_line ? "\n  {\"name\": " : "{\"name\": ", name);
	return own_line ? "," : ", ";
}

static void put_use(FILE *out, enum use use)
{
	if (use == USE_MANAGEMENT)
		fputs(", \"management\": true", out);
	if (use == USE_IGNORED)
		fputs(", \"ignore\": true", out);
}

static const char *parent_of(const struct port *port, char cage[NAME_SIZE])
{
	return port->parent ?: port_cage(port->name, cage) ? cage : NULL;
}

static bool has_address(const struct port *port)
{
	return port->addresses[FAMILY_IPV4] || port->addresses[FAMILY_IPV6];
}

static bool is_bundle(const struct cabling *cabling, const struct port *port)
{
	for (uint32_t i = 0;
	     port->cable == NONE && has_address(port) && i < cabling->units[port->device].n_ports;
	     i++)
		if (strcasecmp(cabling_port_of(cabling, port->device, i)->lag ?: "", port->name) ==
		    0)
			return true;
	return false;
}

static void put_addresses(FILE *out, const struct port *port)
{
	const char *before = ", \"addresses\": [";

	for (unsigned family = 0; family < FAMILIES; family++) {
		if (port->addresses[family]) {
			put_quoted(out, before, port->addresses[family]);
			before = ", ";
		}
	}
	if (has_address(port))
		fputc(']', out);
}

/* Lists the bundles, or else the ports of which more is known than their cables. */
static void put_ports(FILE *out, const struct cabling *cabling, uint32_t id, bool bundles)
{
	const char *opening = bundles ? ", \"lags\": [" : ", \"ports\": [", *before = opening;

	for (uint32_t i = 0; i < cabling->units[id].n_ports; i++) {
		const struct port *port = cabling_port_of(cabling, id, i);
		char cage[NAME_SIZE];

		if (is_bundle(cabling, port) != bundles)
			continue;

		const char *parent = bundles || !port_is_nic(port) ? NULL : parent_of(port, cage);

		if (!port->described && !port->alias && !port->lag && !parent &&
		    port->index == NONE && !has_address(port))
			continue;
		before = put_named(out, before, port->name, false);
		if (port->index != NONE)
			fprintf(out, ", \"index\": %u", port->index);
		put_member(out, "alias", port->alias);
		put_member(out, "lag", port->lag);
		put_member(out, "parent", parent);
		put_addresses(out, port);
		fputc('}', out);
	}
	if (before != opening)
		fputc(']', out);
}

static void put_switch(FILE *out, const struct cabling *cabling, uint32_t id)
{
	const struct device *device = &cabling->census->devices[id];

	put_member(out, "address", cabling->units[id].address);
	if (device->decap_stated)
		fprintf(out, ", \"decap\": %s", device->decap ? "true" : "false");
	if (device->mirror) {
		fputs(", \"mirror\": ", out);
		json_dumpf(device->mirror, out, JSON_ENCODE_ANY);
	}
	put_ports(out, cabling, id, false);
	put_ports(out, cabling, id, true);
}

static void put_host(FILE *out, const struct cabling *cabling, uint32_t id)
{
	const char *before = "";

	fputs(", \"nics\": [", out);
	for (uint32_t i = 0; i < cabling->units[id].n_ports; i++) {
		const struct port *port = cabling_port_of(cabling, id, i);

		if (!port_is_nic(port))
			continue;
		before = put_named(out, before, port->name, false);
		put_member(out, "address", port->addresses[cabling->family]);
		put_member(out, "alias", port->alias);
		put_member(out, "lag", port->lag);
		put_use(out, port->use);
		fputc('}', out);
	}
	fputc(']', out);
}

static bool put_devices(FILE *out, const struct cabling *cabling, bool switches)
{
	const char *before = "";

	for (uint32_t i = 0; i < cabling->n_present; i++) {
		uint32_t id = cabling->unit_order[i];
		const struct unit *unit = &cabling->units[id];

		if (unit->is_switch != switches)
			continue;
		before = put_named(out, before, cabling->census->devices[id].name, true);
		put_member(out, "role", unit->role);
		put_use(out, unit->management ? USE_MANAGEMENT : USE_FABRIC);
		(switches ? put_switch : put_host)(out, cabling, id);
		fputc('}', out);
	}
	return *before;
}

static bool begins_group(const struct membership *member)
{
	return !member->child && member->device == NONE;
}

/* With Slurm's file alone, its groups stand in for the switches that a topology file needs. */
static void put_stand_ins(FILE *out, struct census *census)
{
	struct intmap written = {0};
	const char *before = "";

	for (uint32_t i = 0, count = 0; i < census->n_members && count < TOPOLOGY_SWITCHES_MAX;
	     i++) {
		const char *name = census->members[i].group;

		if (!begins_group(&census->members[i]) || strchr(name, ':') ||
		    census_find(census, name) != NONE ||
		    census_put(census, &written, census_key(0, name), i) != i)
			continue;
		before = put_named(out, before, name, true);
		put_member(out, "role", ROLE_LOCALITY);
		fputc('}', out);
		count++;
	}
	intmap_fini(&written);
}

static void put_group_list(FILE *out, const struct census *census, uint32_t group, bool hosts)
{
	const char *opening = hosts ? ", \"hosts\": [" : ", \"groups\": [", *before = opening;

	for (uint32_t i = group + 1; i < census->n_members && !begins_group(&census->members[i]);
	     i++) {
		const struct membership *member = &census->members[i];

		if ((member->device != NONE) != hosts)
			continue;
		put_quoted(out, before,
		           hosts ? census->devices[member->device].name : member->child);
		before = ", ";
	}
	if (before != opening)
		fputc(']', out);
}

static void put_locality(FILE *out, const struct census *census)
{
	const char *before = "],\n \"locality\": [";

	for (uint32_t i = 0; i < census->n_members; i++) {
		if (!begins_group(&census->members[i]))
			continue;
		before = put_named(out, before, census->members[i].group, true);
		put_group_list(out, census, i, true);
		put_group_list(out, census, i, false);
		fputc('}', out);
	}
}

static void put_end(FILE *out, const struct cabling *cabling, const char *before, uint32_t id)
{
	fputs(before, out);
	put_text(out, cabling->census->devices[cabling->ports[id].device].name);
	putc_unlocked(':', out);
	put_text(out, cabling->ports[id].name);
	putc_unlocked('"', out);
}

void cabling_write(const struct cabling *cabling, FILE *out)
{
	fputs("{\"version\": 1,\n \"switches\": [", out);
	if (!put_devices(out, cabling, true))
		put_stand_ins(out, cabling->census);
	fputs("],\n \"hosts\": [", out);
	put_devices(out, cabling, false);
	fputs("],\n \"links\": [", out);
	for (uint32_t id = 0; id < cabling->n_cables; id++) {
		fputs(id ? "," : "", out);
		put_end(out, cabling, "\n  {\"a\": \"", cabling->cables[id].ports[0]);
		put_end(out, cabling, ", \"b\": \"", cabling->cables[id].ports[1]);
		put_use(out, cabling->cables[id].use);
		fputc('}', out);
	}
	put_locality(out, cabling->census);
	fputs("]}\n", out);
}

json_t *cabling_json(const struct cabling *cabling)
{
	char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	cabling_write(cabling, out);

	json_t *root = fclose(out) == 0 ? json_loadb(text, length, 0, NULL) : NULL;

	free(text);
	return root;
}
