/* One trial's lab, with Faultline running in it. Functions return 0, or -errno with a message. */
#pragma once

#include "cli/api_line.h"
#include "cli/drill_lab/agent.h"
#include "cli/drill_lab/crew.h"
#include "cli/drill_lab/janitor.h"
#include "lab/netns/lab.h"

#define SITE_LINK_MBPS 10
#define SITE_CLEAR_AFTER_S 2

struct site {
	struct janitor janitor;
	struct crew crew;
	struct fabric *fabric;
	struct agent *agent;
	struct api_line *line;
	int home; /* our own network namespace */
};

/*
 * Builds a topology file's fabric, or with NULL the drill's own, and starts the services with
 * those members of "steering". Call site_close() whether or not this succeeds.
 */
int site_open(struct site *site, const char *topology, json_t *steering, struct error *error);
/* Leaves no process, namespace or file behind. */
void site_close(struct site *site);

/*
 * Asks the API, with a value to be escaped and appended to the route, or NULL. Returns a new
 * reference, or NULL without a good answer.
 */
json_t *site_ask(struct site *site, const char *route, const char *value);
