/* Makes a fabric's switches, hosts and cables. */
#pragma once

#include "lab/netns/fabric.h"

/* The routing table of a host's first NIC. Those of the others follow. */
#define DEVICES_FIRST_NIC_TABLE 100

/* Fills in the namespaces, and leaves this process in one of them. Switches get no routes yet. */
int devices_create(struct fabric *fabric, struct error *error);
