#include "common/service/config_servers.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/service/config_plane.h"
#include "common/service/config_telemetry.h"

/* It becomes part of topics' names and of a path. */
static bool is_plain(const char *name)
{
	while (isalnum((unsigned char)*name) || (*name && strchr("._-", *name)))
		name++;
	return !*name;
}

static uint32_t read_host(const struct field *entry, const struct config *config)
{
	const char *name = field_get_name(entry, "name");
	uint32_t host = name ? topology_find_node(config->topology, name) : NONE;

	if (!name)
		return NONE;
	if (!is_plain(name))
		field_fail_at(entry, "name",
		              "\"%s\" cannot be part of a Kafka topic's name; use only letters, "
		              "digits, '.', '_' and '-'",
		              name);
	else if (host == NONE || !config->topology->nodes[host].probe_server)
		field_fail_at(
			entry, "name",
			"the topology has no host \"%s\" with the role \"probe-server\"; give "
			"the name that it has there",
			name);
	for (unsigned i = 0; i < config->n_fleet; i++)
		if (config->fleet[i].server == host)
			field_fail_at(entry, "name", "%s is listed twice; remove one", name);
	return host;
}

static void check_nics(const struct field *entry, const struct topology *topology, uint32_t host,
                       const struct plane *plane)
{
	const uint32_t nics[] = {plane->prober_nic, plane->collector_nic};
	char name[PORT_TEXT_SIZE];

	for (unsigned i = 0; i < ARRAY_SIZE(nics); i++)
		if (topology->nics[nics[i]].host != host)
			field_fail_at(entry, i ? "collector" : "prober",
			              "has the address of %s; give each server its own addresses",
			              topology_nic_name(topology, nics[i], name));
}

/* The first key on which two servers of a plane disagree and must not, or NULL. */
static const char *disagreement(const struct plane *a, const struct plane *b)
{
	if (a->n_dscps != b->n_dscps || memcmp(a->dscps, b->dscps, a->n_dscps) != 0)
		return "dscp";
	if (a->n_overlays != b->n_overlays ||
	    memcmp(a->overlays, b->overlays, a->n_overlays * sizeof(*a->overlays)) != 0)
		return "overlay_prefixes";
	return a->mtu != b->mtu                         ? "mtu"
	       : a->shadow_dscp != b->shadow_dscp       ? "shadow_dscp"
	       : a->timeout_ns != b->timeout_ns         ? "timeout_ms"
	       : a->max_per_nic != b->max_per_nic       ? "max_per_nic"
	       : a->max_per_switch != b->max_per_switch ? "max_per_switch"
	                                                : NULL;
}

static bool share_sources(const struct plane *a, const struct plane *b)
{
	return plane_has_source(a, b->first_source) || plane_has_source(b, a->first_source);
}

static void check_fellows(const struct field *entry, const struct config *config,
                          const struct plane *plane)
{
	for (const struct plane *other = config->fleet; other < plane; other++) {
		const char *name = config->topology->nodes[other->server].name;
		bool fellow = other->number == plane->number;

		if (fellow && other->server == plane->server)
			field_fail_at(entry, "prober",
			              "has two entries on one plane; keep one for each plane");
		else if (share_sources(plane, other))
			field_fail_at(entry, "prober",
			              "its \"sources\" overlap those of %s; give each its own",
			              name);
		else if (fellow && disagreement(plane, other))
			field_fail_at(entry, "prober",
			              "its \"%s\" differs from that of %s on the same plane; make "
			              "them equal",
			              disagreement(plane, other), name);
	}
}

static void enlist(const struct field *entry, uint32_t host, const struct plane *own,
                   struct config *config)
{
	struct plane plane = *own;

	check_nics(entry, config->topology, host, own);
	plane.index = config->n_fleet;
	plane.server = host;

	int status = plane_take_seat(&plane, config->fleet, config->n_fleet, config->topology);

	if (status == -EUSERS)
		field_fail(entry,
		           "%s would be the fourth probe server of plane %u; each needs a mirror "
		           "session on every switch, so list at most three",
		           config->topology->nodes[host].name, plane.number);
	else if (status)
		field_fail(entry, status == -ENOSPC ? "the servers have more than 16 planes in all"
		                                    : "out of memory");
	if (status)
		return;
	config->fleet[config->n_fleet++] = plane;
	check_fellows(entry, config, &config->fleet[plane.index]);
}

static void adopt(const struct field *entry, const struct config *read, uint32_t host,
                  struct config *config)
{
	size_t length = strlen(config->state_dir), room = sizeof(config->state_dir) - length;

	config->server = host;
	config->prober = read->prober;
	config->collector = read->collector;
	if (field_member(entry, "telemetry").value)
		config->telemetry = read->telemetry;
	if ((size_t)snprintf(config->state_dir + length, room, "/server-%s",
	                     config->topology->nodes[host].name) >= room)
		field_fail_at(entry, "name", "does not fit after state_dir; shorten that");
}

static void read_server(const struct field *entry, const char *name, struct config *config)
{
	static const char *const keys[] = {"name", "prober", "collector", "telemetry", NULL};
	struct config *read = calloc(1, sizeof(*read));
	uint32_t host = field_object(entry, keys, 3) ? read_host(entry, config) : NONE;

	if (!read) {
		field_fail(entry, "out of memory");
		return;
	}
	read->topology = config->topology;
	config_read_telemetry(entry, &read->telemetry);
	if (!field_failed(entry))
		config_read_planes(entry, read);
	for (unsigned i = 0; i < read->n_planes && !field_failed(entry); i++) {
		const struct plane *plane = &read->planes[i];

		enlist(entry, host, plane, config);
		if (MIN_OF(plane->max_per_nic, plane->max_per_switch) <
		    SEATS_MAX * read->prober.n_workers)
			field_fail_at(entry, "prober",
			              "servers and workers divide \"max_per_nic\" and "
			              "\"max_per_switch\"; raise both to at least %u",
			              SEATS_MAX * read->prober.n_workers);
	}
	if (!field_failed(entry) && name && strcmp(name, config->topology->nodes[host].name) == 0)
		adopt(entry, read, host, config);
	free(read);
}

static void refuse_name(const struct field *servers, const char *name, const struct config *config)
{
	char list[512] = "";

	for (unsigned i = 0; i < config->n_fleet; i++)
		if (plane_begins_server(config->fleet, i))
			text_append(list, sizeof(list), "%s%s", i ? ", " : "",
			            config->topology->nodes[config->fleet[i].server].name);
	field_fail(servers, "none is named \"%.128s\"; give --server one of %s", name, list);
}

void config_read_servers(const struct field *root, const char *name, struct config *config)
{
	struct field servers = field_member(root, "servers");
	size_t count = field_array(&servers, FLEET_MAX);

	if (field_member(root, "prober").value || field_member(root, "collector").value)
		field_fail(&servers, "takes the place of \"prober\" and \"collector\"; move those "
		                     "into its entries");
	if (count == 0)
		field_fail(&servers, "is empty; add an entry for each probe server");
	if (!config->kafka_properties)
		field_fail(&servers, "they reach the localizer through Kafka; add \"kafka\"");
	for (size_t i = 0; i < count && !field_failed(root); i++) {
		struct field entry = field_element(&servers, i);

		read_server(&entry, name, config);
	}
	if (field_failed(root))
		return;
	plane_count_seats(config->fleet, config->n_fleet);
	if (name && !config->server)
		refuse_name(&servers, name, config);
	for (unsigned i = 0; i < config->n_fleet; i++) {
		if (name && config->fleet[i].server != config->server)
			continue;
		config->planes[config->n_planes] = config->fleet[i];
		config->planes[config->n_planes].index = config->n_planes;
		config->n_planes++;
	}
}
