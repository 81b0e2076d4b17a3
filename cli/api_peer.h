/* Where a command finds the API, and the token and the authority that it uses there. */
#pragma once

#include "cli/command.h"
#include "common/http/peer.h"

/* An option outranks the environment, which outranks the configuration. Returns 0 or -EINVAL. */
int api_peer_find(const struct invocation *invocation, struct http_peer *peer, struct error *error);
