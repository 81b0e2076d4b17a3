/* HTTP on its own threads: connections, their bounds, and who may ask. docs/api.md has the rest. */
#pragma once

#include "common/service/config.h"
#include "localizer/api/backend.h"

#define API_CONNECTIONS_MAX 256
/* To send a request and read its answer, or to stay idle. */
#define API_REQUEST_S 10

struct api_server;

/* The reporter must outlive it. NULL with a message in *error. */
struct api_server *api_start(const struct endpoint *config, const struct reporter *reporter,
                             struct api_backend backend, struct error *error);
/* Accepts NULL. */
void api_stop(struct api_server *server);

/* Cuts off late clients and has waiting routes look again. Call it after each change of a fault,
 * and several times a second. */
void api_tick(struct api_server *server, uint64_t now_ns);
