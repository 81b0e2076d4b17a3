/*
 * A fabric of network namespaces, known by its folder. Every function needs root, and returns 0 or
 * -errno with a message; -EINVAL means that the request was at fault.
 */
#pragma once

#include <sys/types.h>

#include "lab/netns/config.h"
#include "lab/netns/fabric.h"

struct lab_request {
	json_t *topology;
	struct fabric_options fabric;
	struct lab_settings settings;
	pid_t owner; /* the lab ends with this process; or 0 */
};

/* A running lab. Other commands on it wait until it is closed. */
struct lab {
	struct fabric *fabric;
	int folder;
	int faults; /* the BPF table */
};

/* Builds the lab, and writes its topology and configuration into the folder. */
int lab_up(const char *path, const struct lab_request *request, struct error *error);
/* Succeeds also if there is no lab. */
int lab_down(const char *path, struct error *error);

/* Call lab_close() whether or not this succeeds. */
int lab_open(struct lab *lab, const char *path, struct error *error);
void lab_close(struct lab *lab);
/* Moves this process into a switch, a host or a container. */
int lab_enter(const struct lab *lab, const char *name, struct error *error);
