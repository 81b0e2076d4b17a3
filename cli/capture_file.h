/* The bytes of a capture, from a file or a pipe, gzipped or not. It never waits for more than is
 * asked. */
#pragma once

#include "common/base/error.h"
#include "common/wire/cursor.h"

#define CAPTURE_PIECE_MAX (16 << 20)

enum capture_result {
	CAPTURE_PACKET,
	CAPTURE_END,
	CAPTURE_CUT_OFF, /* it ends inside a packet, as when its writer was killed */
	CAPTURE_DAMAGED,
};

/* A packet as either file format gives it. */
struct capture_frame {
	uint16_t link_type; /* as files number them */
	uint64_t unix_ns;
	struct cursor bytes; /* valid until the next read */
};

struct capture_file {
	uint8_t *at, *end; /* what is unread */
	uint8_t *buffer;
	size_t buffer_bytes;
	int fd;
	struct gunzip *gunzip; /* or NULL */
	const char *problem;   /* why reading failed, or NULL */
};

/* The descriptor stays the caller's. A failure shows at the first peek. */
void capture_file_init(struct capture_file *file, int fd);
void capture_file_fini(struct capture_file *file);

/* The slow half of the function below. */
bool capture_file_fill(struct capture_file *file, size_t length);

/* The next bytes, valid until the next peek, or NULL if there are fewer. At most CAPTURE_PIECE_MAX.
 */
static inline const uint8_t *capture_file_peek(struct capture_file *file, size_t length)
{
	return (size_t)(file->end - file->at) >= length || capture_file_fill(file, length)
	               ? file->at
	               : NULL;
}

/* The same, and moves past them. */
static inline const uint8_t *capture_file_take(struct capture_file *file, size_t length)
{
	const uint8_t *bytes = capture_file_peek(file, length);

	if (bytes)
		file->at += length;
	return bytes;
}

/* Why a peek gave NULL. CAPTURE_DAMAGED comes with its cause in *error. */
enum capture_result capture_file_ending(const struct capture_file *file, struct error *error);

static inline enum capture_result capture_damaged(struct error *error, const char *cause)
{
	error_format(error, "%s", cause);
	return CAPTURE_DAMAGED;
}
