/* The "servers" of the configuration. Only config.c calls it. */
#pragma once

#include "common/service/config.h"

/*
 * Reads them all, in place of "prober" and "collector". With a name it also fills in that server's
 * own planes, ports and folder; with NULL the planes are the whole fleet's.
 */
void config_read_servers(const struct field *root, const char *name, struct config *config);
