/* The flow that a user asks about. */
#pragma once

#include "common/model/routes.h"
#include "common/model/shadow.h"

#define TRACE_REQUEST_MAX_BYTES 4096
#define TRACE_LINKS_DEFAULT 16
#define TRACE_LINKS_MAX 256

struct trace_request {
	struct shadow_flow flow; /* its source port is 0 if none was given */
	uint32_t limit;          /* on the links listed for one hop */
	struct routes *routes;
};

/*
 * Reads {"src", "dst", "sport", "dport", "flow_label", "limit"}. Returns 0, or -EINVAL or -ENOMEM
 * with a message. trace_request_fini() is due either way.
 */
int trace_request_read(struct trace_request *request, const struct topology *topology,
                       const char *body, size_t bytes, struct error *error);
void trace_request_fini(struct trace_request *request);
