/*
 * Containers: namespaces behind the NICs of the lab's hosts, each with an address that the fabric
 * routes to its NIC. They are named HOST/cN, and the n-th of a host lies behind its n-th NIC.
 */
#pragma once

#include "lab/netns/fabric.h"

#define LAB_CONTAINERS_PREFIX 0x0af40000U /* 10.244.0.0 */
#define LAB_CONTAINERS_LENGTH 16
#define LAB_HOST_CONTAINERS_MAX 8

struct lab_container {
	uint32_t address, nic;
	unsigned number; /* on its host */
	int namespace;
};

/* They are numbered below fabric_containers(). */
struct lab_container lab_container_at(const struct fabric *fabric, uint32_t index);
/* NONE if there is no such one. */
uint32_t lab_container_find(const struct fabric *fabric, const char *name);

/* These leave the process in some namespace of the lab. The first follows devices_create(). */
int lab_containers_create(struct fabric *fabric, struct error *error);
/* Takes its interface down or brings it back. Returns 1 if that changed it, 0, or -errno. */
int lab_container_connect(const struct fabric *fabric, uint32_t index, bool connected,
                          struct error *error);
