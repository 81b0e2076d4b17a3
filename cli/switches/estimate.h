/* The bandwidth of each feed, from the configuration alone. docs/switches.md has the method. */
#pragma once

#include "cli/switches/setup.h"

/* Each prints lines that begin with the mark of a comment. */
void estimate_print_probes(const struct survey *survey, const char *mark);
void estimate_print_sflow(uint32_t n_switches, uint32_t n_ports, const struct setup_wishes *wishes,
                          const char *mark);
void estimate_print_roce(uint32_t n_leaves, const struct setup_wishes *wishes, bool ipv6,
                         const char *mark);
void estimate_print_gnmi(uint32_t n_ports, uint32_t values_per_port, const char *mark);

/* The mean copy of a probe, on the wire. */
uint32_t estimate_copy_bytes(const struct plane *plane, const struct topology *topology);
