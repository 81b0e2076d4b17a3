/* Loads the switches' BPF programs and fills their tables. */
#pragma once

#include "lab/netns/fabric.h"

struct datapath {
	uint32_t faults_id; /* the kernel's, of the table of faults */
	int held;           /* the ring of delayed frames; the caller closes it unless it is -1 */
};

/*
 * Attaches the programs to every switch, where they stay as long as its namespace. Leaves this
 * process in one of the namespaces.
 */
int datapath_install(const struct fabric *fabric, struct datapath *datapath, struct error *error);
