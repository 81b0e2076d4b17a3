/* Holds what one simulated service has sent until another takes it. */
#pragma once

#include "common/model/batch.h"

/* Beyond this, a mailbox refuses batches, as a full socket would. */
#define MAILBOX_BYTES_MAX (256U << 20)

struct mailbox {
	uint8_t *bytes;
	size_t used, room, taken;
};

struct batch_sink mailbox_sink(struct mailbox *mailbox);
/* The oldest batch, valid until the next is sent; NULL once the mailbox is empty. */
const struct batch *mailbox_take(struct mailbox *mailbox);
void mailbox_fini(struct mailbox *mailbox);

/* Frames that arrive after the current step. Beyond this many, more are lost. */
#define LATE_FRAMES_MAX (1U << 20)

struct late_frame {
	uint64_t at_ns;
	unsigned plane;
	uint32_t nic, length;
	uint8_t bytes[];
};

struct late_frames {
	struct late_frame **heap;
	uint32_t count, room;
};

void late_frames_add(struct late_frames *late, const struct late_frame *header,
                     const uint8_t *bytes);
/* The earliest frame if it has arrived by now, or NULL. The caller frees it. */
struct late_frame *late_frames_take(struct late_frames *late, uint64_t now_ns);
void late_frames_fini(struct late_frames *late);
