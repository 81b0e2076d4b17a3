#include "cli/switches/setup.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/switches/estimate.h"

/* A probe can enter one switch on each of its three legs, and shadow probes come on top. */
#define CAP_PER_PROBE 4

int survey_init(struct survey *survey, const char *path, const struct config *config,
                struct error *error)
{
	*survey = (struct survey){.config = config};
	for (unsigned i = 0; i < config->n_planes; i++) {
		survey->reached[i] = plane_switches(&config->planes[i], config->topology);
		if (!survey->reached[i])
			return error_set(error, ENOMEM, "out of memory");
	}
	return lags_load(&survey->lags, path, config->document, config->topology, error);
}

void survey_fini(struct survey *survey)
{
	for (unsigned i = 0; i < FLEET_MAX; i++)
		free(survey->reached[i]);
	lags_fini(&survey->lags);
}

static void describe_prefix(uint32_t first, uint32_t count, char text[SETUP_TEXT_SIZE])
{
	char address[ADDRESS_TEXT_SIZE];

	snprintf(text, SETUP_TEXT_SIZE, "%s/%u", address_text(first, address),
	         address_bits(first) - __builtin_ctz(count));
}

static void add_session(struct setup *setup, const struct plane *plane)
{
	const struct nic *nics = setup->topology->nics;
	struct session *session = &setup->sessions[setup->n_sessions++];
	uint32_t prober = nics[plane->prober_nic].address;
	uint32_t collector = nics[plane->collector_nic].address;

	*session = (struct session){.shadow_dscp = plane->shadow_dscp};
	snprintf(session->name, sizeof(session->name), "FAULTLINE_%u", setup->n_sessions);
	address_text(collector, session->collector);
	setup->ipv6 = address_is_ipv6(prober);
	describe_prefix(prober, 1, session->prober);
	if (plane->n_sources > 1 || plane->first_source != prober)
		describe_prefix(plane->first_source, plane->n_sources, session->sources);
	if (plane->shadow_dscp) {
		session->cap_per_s = (uint64_t)CAP_PER_PROBE * plane->max_rate;
		session->cap_mbps = session->cap_per_s * 8 *
		                            estimate_copy_bytes(plane, setup->topology) / 1000000 +
		                    1;
	}
}

bool setup_faces_gpu(const struct topology *topology, uint32_t link)
{
	uint32_t peer = topology->links[link].to;

	return !topology_is_switch(topology, peer) && !topology->nodes[peer].probe_server;
}

void setup_init(struct setup *setup, const struct survey *survey, uint32_t node,
                const struct setup_wishes *wishes)
{
	const struct config *config = survey->config;

	setup->topology = config->topology;
	setup->node = &config->topology->nodes[node];
	setup->wishes = wishes;
	setup->lags = survey->lags.by_link + setup->node->first_link;
	address_text(setup->node->address, setup->address);
	address_text(setup->node->mirror_source, setup->mirror_source);
	setup->copies_ipv6 = address_is_ipv6(setup->node->mirror_source);
	setup->egress = setup->node->mirror.egress;
	setup->n_sessions = setup->n_gpu_ports = 0;
	for (unsigned i = 0; i < config->n_planes; i++)
		if (survey->reached[i][node])
			add_session(setup, &config->planes[i]);
	setup->sflow_to = wishes->sflow_to ? wishes->sflow_to : setup->sessions[0].collector;
	for (uint32_t i = 0; i < setup->node->n_links; i++)
		setup->n_gpu_ports += setup_faces_gpu(setup->topology, setup->node->first_link + i);
}

const char *setup_interface(const struct setup *setup, uint32_t i)
{
	const char *lag = setup->lags[i];

	for (uint32_t earlier = 0; lag && earlier < i; earlier++)
		if (setup->lags[earlier] && strcmp(setup->lags[earlier], lag) == 0)
			return NULL;
	return lag ? lag : setup_port(setup, i);
}

bool setup_is_plain(const char *name)
{
	if (!isalpha((unsigned char)*name))
		return false;
	while (isalnum((unsigned char)*name) || (*name && strchr("/._", *name)))
		name++;
	return !*name;
}

void setup_print_name(const char *name)
{
	for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
		if (isalnum(*at) || *at >= 0x80 || strchr(" /._-+@", *at))
			putchar(*at);
		else
			printf("%%%02X", *at);
	}
}
