/* HTTP on its own threads: takes requests in and sends their answers. See docs/api.md. */
#pragma once

#include "common/service/config.h"
#include "localizer/api/backend.h"

struct api_server;

/* Tries the token and the certificate. Returns 0 or -EINVAL. */
int api_check(const struct api_config *config, struct error *error);

/*
 * The configuration and the reporter must outlive it. It takes the listener, on failure too, or
 * with -1 opens its own. NULL with a message in *error.
 */
struct api_server *api_start(const struct api_config *config, const struct reporter *reporter,
                             struct api_backend backend, int listener, struct error *error);
/* Accepts NULL. */
void api_stop(struct api_server *server);
/* Stops once its clients have had a moment to finish. Newcomers queue at the listener it returns.
 */
int api_hand_over(struct api_server *server);

/* Cuts off late clients and has waiting routes look again. Call it after each change of a fault,
 * and several times a second. */
void api_tick(struct api_server *server, uint64_t now_ns);
