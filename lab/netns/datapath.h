/* Loads the switches' BPF programs and fills their tables. */
#pragma once

#include "lab/netns/fabric.h"

/*
 * Attaches the programs to every switch, where they stay as long as its namespace. Gives the
 * kernel's id of the table of faults. Leaves this process in one of the namespaces.
 */
int datapath_install(const struct fabric *fabric, uint32_t *faults_id, struct error *error);
