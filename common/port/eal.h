/* DPDK's environment, which a process starts once. */
#pragma once

#include "common/service/config.h"

/*
 * Prepares for the first n_ports ports; only PCI ports need hugepages. The calling thread is the
 * one that may use them. Returns 0 or -errno.
 */
int eal_start(const struct dpdk_config *config, unsigned n_ports, struct error *error);
/* All ports must be closed. */
void eal_stop(void);
