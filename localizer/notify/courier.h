/* Posts JSON to one receiver. No message quotes its URL, its token or its answer. */
#pragma once

#include <stdatomic.h>

#include "common/http/peer.h"
#include "common/service/config_notify.h"

struct courier {
	struct http_peer peer;
	CURL *curl;
	struct curl_slist *headers;
};

enum delivery {
	DELIVERY_DONE,
	DELIVERY_FAILED,   /* worth another try */
	DELIVERY_REJECTED, /* the receiver will never take this body */
};

/* A post gives up within a second of *stopping. 0, -EINVAL or -ENOMEM; courier_fini() is due
 * anyway. */
int courier_init(struct courier *courier, const struct notifier_config *config,
                 atomic_bool *stopping, struct error *error);
void courier_fini(struct courier *courier);

/* Takes the body, which may be NULL for "out of memory". */
enum delivery courier_post(struct courier *courier, json_t *body, struct error *problem);
/* How long to wait after this many failures in a row, heeding the last answer's Retry-After. */
uint64_t courier_pause_ns(const struct courier *courier, unsigned n_failures);
