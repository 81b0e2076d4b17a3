#include "localizer/map/search.h"

#include <strings.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "localizer/report/reporter.h"

enum fit {
	FIT_WHOLE,
	FIT_START,
	FIT_PART,
	FIT_NONE,
};

struct search {
	const struct topology *topology;
	const char *text;
	size_t length;
	uint32_t limit;
	json_int_t total;
	json_t *found[FIT_NONE];
};

static enum fit fit_name(const char *name, const char *text)
{
	const char *at = strcasestr(name, text);

	if (at != name)
		return at ? FIT_PART : FIT_NONE;
	return name[strlen(text)] ? FIT_START : FIT_WHOLE;
}

static enum fit fit_start(const char *name, const char *text, size_t length)
{
	if (strncasecmp(name, text, length) != 0)
		return FIT_NONE;
	return name[length] ? FIT_START : FIT_WHOLE;
}

static enum fit fit_address(const struct search *search, uint32_t address,
                            char text[ADDRESS_TEXT_SIZE])
{
	return address ? fit_start(address_text(address, text), search->text, search->length)
	               : FIT_NONE;
}

/* Counts a match, and tells whether there is room to list it. */
static bool admits(struct search *search, enum fit fit)
{
	if (fit == FIT_NONE)
		return false;
	search->total++;
	return json_array_size(search->found[fit]) < search->limit;
}

static void add(struct search *search, enum fit fit, const char *type, const char *name,
                const char *detail)
{
	search->found[fit] =
		report_append(search->found[fit], json_pack("{ss ss ss}", "type", type, "name",
	                                                    name, "detail", detail));
}

static bool is_superseded(const struct job_set *jobs, size_t i)
{
	for (size_t later = i + 1; later < jobs->count; later++)
		if (job_version_has_name(jobs->versions[later], jobs->versions[i]->name))
			return true;
	return false;
}

static void find_jobs(struct search *search, const struct job_set *jobs)
{
	for (size_t i = jobs->count; i-- > 0;) {
		const struct job_version *version = jobs->versions[i];
		enum fit fit = fit_name(version->name, search->text);

		if (job_version_has_scheduler_id(version, search->text))
			fit = FIT_WHOLE;
		if (fit != FIT_NONE && !is_superseded(jobs, i) && admits(search, fit))
			add(search, fit, "job", version->name,
			    version_ending_names[version->ending]);
	}
}

static void find_devices(struct search *search)
{
	for (uint32_t id = 0; id < search->topology->n_nodes; id++) {
		const struct node *node = &search->topology->nodes[id];
		enum fit fit = fit_name(node->name, search->text);

		if (admits(search, fit))
			add(search, fit,
			    topology_is_switch(search->topology, id) ? "switch" : "host",
			    node->name, node->role);
	}
}

static void find_ports_of(struct search *search, const struct node *node, const char *port,
                          enum fit best)
{
	char name[PORT_TEXT_SIZE], peer[PORT_TEXT_SIZE];
	size_t length = strlen(port);

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++) {
		enum fit fit = fit_start(search->topology->links[link].port, port, length);

		fit = MAX_OF(fit, best);
		if (admits(search, fit))
			add(search, fit, "port", topology_from_port(search->topology, link, name),
			    topology_to_port(search->topology, link, peer));
	}
}

/* "leaf1:sw" is the end of a device's name and the beginning of a port's; "sw" is only the latter.
 */
static void find_ports(struct search *search)
{
	const char *colon = strchr(search->text, ':');
	size_t wanted = colon ? (size_t)(colon - search->text) : 0;

	for (uint32_t id = 0; id < search->topology->n_nodes; id++) {
		const struct node *node = &search->topology->nodes[id];
		size_t length = strlen(node->name);

		if (length >= wanted &&
		    strncasecmp(node->name + length - wanted, search->text, wanted) == 0)
			find_ports_of(search, node, colon ? colon + 1 : search->text,
			              length == wanted ? FIT_WHOLE : FIT_PART);
	}
}

static void find_nic(struct search *search, uint32_t id, uint32_t address)
{
	const struct topology *topology = search->topology;
	char text[ADDRESS_TEXT_SIZE], name[PORT_TEXT_SIZE];
	enum fit fit = fit_address(search, address, text);

	if (!admits(search, fit))
		return;
	if (topology->nics[id].uplink == NONE)
		add(search, fit, "host", topology->nodes[topology->nics[id].host].name, text);
	else
		add(search, fit, "port", topology_nic_name(topology, id, name), text);
}

static void find_addresses(struct search *search, const struct job_set *jobs)
{
	const struct topology *topology = search->topology;
	char text[ADDRESS_TEXT_SIZE];

	for (uint32_t id = 0; id < topology->n_switches; id++) {
		enum fit fit = fit_address(search, topology->nodes[id].address, text);

		if (admits(search, fit))
			add(search, fit, "switch", topology->nodes[id].name, text);
	}
	for (uint32_t id = 0; id < topology->n_nics; id++)
		find_nic(search, id, topology->nics[id].address);
	for (size_t i = 0; i < jobs->count; i++) {
		const struct job_version *version = jobs->versions[i];
		const struct job *job = version->ending == VERSION_CURRENT ? version->job : NULL;

		for (uint32_t k = 0; job && k < job->n_containers; k++)
			find_nic(search, job->containers[k].nic, job->containers[k].address);
	}
}

static bool begins_address(const char *text)
{
	if (strchr(text, ':'))
		return !text[strspn(text, "0123456789abcdefABCDEF:")];
	return strchr(text, '.') && !text[strspn(text, "0123456789.")];
}

json_t *search_fabric(const struct topology *topology, const struct job_set *jobs, const char *text,
                      uint32_t limit)
{
	struct search search = {.topology = topology,
	                        .text = text,
	                        .length = strlen(text),
	                        .limit = limit,
	                        .found = {json_array(), json_array(), json_array()}};
	json_t *results = json_array(), *result;
	bool failed = false;
	size_t i;

	find_jobs(&search, jobs);
	find_devices(&search);
	find_ports(&search);
	if (begins_address(text))
		find_addresses(&search, jobs);
	for (enum fit fit = 0; fit < FIT_NONE; fit++) {
		json_array_foreach(search.found[fit], i, result)
			if (json_array_size(results) < limit)
				results = report_append(results, json_incref(result));
		failed |= !search.found[fit];
		json_decref(search.found[fit]);
	}
	return json_pack("{so so}", "results", results, "total",
	                 failed ? NULL : json_integer(search.total));
}
