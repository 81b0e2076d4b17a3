#include <stdio.h>

#include "common/base/text.h"
#include "localizer/jobs/hostlist.h"
#include "localizer/jobs/job_reader.h"

#define UNKNOWN_NAMES_SHOWN 5

struct host_walk {
	struct job_reader *reader;
	const struct field *field; /* being read */
	bool joining;              /* the hosts are not yet the job's */
	job_host_visitor *visit;
	void *context;
	uint32_t found; /* the latest */
	uint32_t n_unknown;
	char unknown[UNKNOWN_NAMES_SHOWN * (NAME_MAX_BYTES + 4)];
};

static void take_name(const char *name, void *context)
{
	struct host_walk *walk = context;
	const struct node *nodes = walk->reader->topology->nodes;
	uint32_t rival, node = host_names_find(&walk->reader->names, name, &rival);

	if (node == NONE) {
		if (walk->n_unknown++ < UNKNOWN_NAMES_SHOWN)
			text_append(walk->unknown, sizeof(walk->unknown), "%s\"%s\"",
			            walk->n_unknown > 1 ? ", " : "", name);
	} else if (rival != NONE) {
		field_fail(walk->field, "%s may be %s or %s; spell it as the topology does", name,
		           nodes[node].name, nodes[rival].name);
	} else if (!walk->joining && walk->reader->places[node] == NONE) {
		field_fail(walk->field, "%s is not one of the job's \"hosts\"; add it there", name);
	} else {
		walk->found = node;
		if (walk->visit)
			walk->visit(walk->reader, walk->field, node, walk->context);
	}
}

static void take_element(struct host_walk *walk, const struct field *element)
{
	const char *name = field_name(element);

	walk->field = element;
	if (name)
		take_name(name, walk);
	walk->field = NULL;
}

static void report_unknown(const struct host_walk *walk, const struct field *hosts)
{
	char more[32] = "";

	if (walk->n_unknown > UNKNOWN_NAMES_SHOWN)
		snprintf(more, sizeof(more), " and %u more", walk->n_unknown - UNKNOWN_NAMES_SHOWN);
	if (walk->n_unknown)
		field_fail(hosts, "not in the topology: %s%s; spell each host as the topology does",
		           walk->unknown, more);
}

static void walk_hosts(struct host_walk *walk, const struct field *hosts)
{
	struct error problem;

	if (field_failed(hosts))
		return;
	if (json_is_string(hosts->value)) {
		walk->field = hosts;
		if (hostlist_expand(json_string_value(hosts->value), take_name, walk, &problem))
			field_fail(hosts, "%s", problem.text);
	} else if (!json_is_array(hosts->value)) {
		field_fail(hosts, "expected a hostlist like \"gpu[01-16]\" or an array of names");
	} else {
		for (size_t i = 0; i < field_array(hosts, HOSTLIST_NAMES_MAX); i++) {
			struct field element = field_element(hosts, i);

			take_element(walk, &element);
		}
	}
	report_unknown(walk, hosts);
}

static void join(struct job_reader *reader, const struct field *field, uint32_t id, void *context)
{
	const struct node *node = &reader->topology->nodes[id];
	struct job *job = context;

	if (topology_is_switch(reader->topology, id)) {
		field_fail(field, "%s is a switch; list only the job's hosts", node->name);
	} else if (node->probe_server) {
		field_fail(field, "%s is a probe server; list only the job's hosts", node->name);
	} else if (node->n_nics == 0) {
		field_fail(field, "%s has no NIC; add its NICs to the topology", node->name);
	} else if (reader->places[id] != NONE) {
		field_fail(field, "%s is listed twice; name each host once", node->name);
	} else {
		reader->places[id] = job->n_hosts;
		job->hosts[job->n_hosts++] = id;
	}
}

void job_read_hosts(struct job_reader *reader)
{
	struct field hosts = field_member(reader->root, "hosts");
	struct job *job = reader->job;
	struct host_walk walk = {.reader = reader, .joining = true, .visit = join, .context = job};
	uint32_t n_nodes = reader->topology->n_nodes;

	reader->places = job_allocate(reader, n_nodes, sizeof(*reader->places));
	job->hosts = job_allocate(reader, MIN_OF(n_nodes, HOSTLIST_NAMES_MAX), sizeof(*job->hosts));
	if (!reader->places || !job->hosts)
		return;
	for (uint32_t node = 0; node < n_nodes; node++)
		reader->places[node] = NONE;
	walk_hosts(&walk, &hosts);
	if (job->n_hosts == 0)
		field_fail(&hosts, "is empty; list the job's hosts");
}

void job_visit_hosts(struct job_reader *reader, const struct field *hosts, job_host_visitor *visit,
                     void *context)
{
	struct host_walk walk = {.reader = reader, .visit = visit, .context = context};

	walk_hosts(&walk, hosts);
}

uint32_t job_read_host(struct job_reader *reader, const struct field *field)
{
	struct host_walk walk = {.reader = reader, .found = NONE};

	take_element(&walk, field);
	report_unknown(&walk, field);
	return walk.found;
}

uint32_t job_read_nic(const struct job_reader *reader, const struct field *field, uint32_t host)
{
	const struct node *node = &reader->topology->nodes[host];

	if (json_is_integer(field->value))
		return node->first_nic + field_uint(field, 0, node->n_nics - 1, 0);

	const char *name = field_name(field);
	uint32_t nic = name ? topology_find_nic(reader->topology, host, name) : NONE;

	if (name && nic == NONE)
		field_fail(field, "%s has no NIC \"%s\"; spell it as the topology does", node->name,
		           name);
	return nic;
}
