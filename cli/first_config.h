/* A first configuration, drafted from the probe servers of a topology. */
#pragma once

#include "common/model/topology.h"

struct first_wishes {
	const char *server;        /* only this one, or NULL for all */
	const char *brokers;       /* or NULL */
	const char *gateways;      /* with commas between, or NULL to guess */
	const char *dscps;         /* likewise, or NULL for the usual class of RoCE */
	const char *bounce_source; /* or NULL */
	uint32_t mtu;              /* or 0 */
};

/*
 * Adds the ports and Kafka to `config`, and to `notes` a string for each thing that the operator
 * should check. Returns 0, -EINVAL or -ENOMEM.
 */
int first_config_draft(const struct topology *topology, const struct first_wishes *wishes,
                       json_t *config, json_t *notes, struct error *error);
