/* The addresses in the entries of a plane, and whether their IP versions fit the topology. */
#pragma once

#include "common/service/config.h"

/* "address" and "gateway". */
void config_read_port_addresses(const struct field *entry, struct port_config *port);
/* A prober's "sources", "bounce_source" and "overlay_prefixes". */
void config_read_probe_addresses(const struct field *prober, const struct topology *topology,
                                 struct plane *plane);
/* Probes have the prober's version wherever they go, and copies the collector's. */
void config_check_versions(const struct field *prober, const struct field *collector,
                           const struct topology *topology, const struct plane *plane);
