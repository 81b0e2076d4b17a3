/* NCCL's "Got completion from peer" errors, in a log or pasted. */
#pragma once

#include "common/base/document.h"

#define NCCL_FLUSHED 5 /* follows another error on the same queue pair */
#define NCCL_RETRIES_EXCEEDED 12

/* A text that the error lacks is empty. */
struct nccl_error {
	char host[NAME_MAX_BYTES + 1]; /* that logged it; in a container, the pod */
	char peer[NAME_MAX_BYTES +
	          1]; /* of the bootstrap socket, which may be on another network */
	char local_gid[NAME_MAX_BYTES + 1], remote_gid[NAME_MAX_BYTES + 1];
	char hca[NAME_MAX_BYTES + 1];
	uint32_t status;       /* an ibv_wc_status */
	uint64_t unix_ns;      /* of its line, which is in local time unless it has a zone; or 0 */
	size_t offset, length; /* of the part of the text that says all this */
};

/*
 * Finds the first error that is not a mere flush, or else the first. The text need not end in a
 * zero. Returns how many errors there are.
 */
size_t nccl_error_find(const char *text, size_t length, struct nccl_error *first);

/* What a status means, in a few words. */
const char *nccl_status_text(uint32_t status);
/* Whether lost packets can cause it. */
bool nccl_status_is_timeout(uint32_t status);
