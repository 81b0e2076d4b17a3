#include "lab/sim/post.h"

#include <errno.h>
#include <stdlib.h>

/* Each batch follows its length, and both keep the alignment of its records. */
static int post(void *context, const struct batch *batch, size_t bytes)
{
	struct mailbox *mailbox = context;
	uint64_t length = (bytes + 7) & ~(size_t)7;
	size_t needed = mailbox->used + sizeof(length) + length;

	if (needed > MAILBOX_BYTES_MAX)
		return -ENOBUFS;
	if (needed > mailbox->room) {
		uint8_t *grown = realloc(mailbox->bytes, 2 * needed + sizeof(*batch));

		if (!grown)
			return -ENOMEM;
		mailbox->bytes = grown;
		mailbox->room = 2 * needed;
	}
	memcpy(mailbox->bytes + mailbox->used, &length, sizeof(length));
	memcpy(mailbox->bytes + mailbox->used + sizeof(length), batch, bytes);
	mailbox->used = needed;
	return 0;
}

struct batch_sink mailbox_sink(struct mailbox *mailbox)
{
	return (struct batch_sink){post, mailbox};
}

const struct batch *mailbox_take(struct mailbox *mailbox)
{
	uint64_t length;

	if (mailbox->taken == mailbox->used) {
		mailbox->taken = mailbox->used = 0;
		return NULL;
	}
	memcpy(&length, mailbox->bytes + mailbox->taken, sizeof(length));
	mailbox->taken += sizeof(length) + length;
	return (const void *)(mailbox->bytes + mailbox->taken - length);
}

void mailbox_fini(struct mailbox *mailbox)
{
	free(mailbox->bytes);
}

static bool make_room(struct late_frames *late)
{
	uint32_t room = MAX_OF(2 * late->room, 64);

	if (late->count < late->room)
		return true;

	struct late_frame **grown =
		room > LATE_FRAMES_MAX ? NULL : reallocarray(late->heap, room, sizeof(*grown));

	if (grown) {
		late->heap = grown;
		late->room = room;
	}
	return grown;
}

void late_frames_add(struct late_frames *late, const struct late_frame *header,
                     const uint8_t *bytes)
{
	struct late_frame *frame = make_room(late) ? malloc(sizeof(*frame) + header->length) : NULL;
	uint32_t at = late->count;

	if (!frame)
		return;
	*frame = *header;
	memcpy(frame->bytes, bytes, header->length);
	for (; at > 0 && late->heap[(at - 1) / 2]->at_ns > frame->at_ns; at = (at - 1) / 2)
		late->heap[at] = late->heap[(at - 1) / 2];
	late->heap[at] = frame;
	late->count++;
}

struct late_frame *late_frames_take(struct late_frames *late, uint64_t now_ns)
{
	if (late->count == 0 || late->heap[0]->at_ns > now_ns)
		return NULL;

	struct late_frame *earliest = late->heap[0], *last = late->heap[--late->count];
	uint32_t at = 0;

	for (uint32_t child = 1; child < late->count; at = child, child = 2 * at + 1) {
		if (child + 1 < late->count &&
		    late->heap[child + 1]->at_ns < late->heap[child]->at_ns)
			child++;
		if (last->at_ns <= late->heap[child]->at_ns)
			break;
		late->heap[at] = late->heap[child];
	}
	late->heap[at] = last;
	return earliest;
}

void late_frames_fini(struct late_frames *late)
{
	for (uint32_t i = 0; i < late->count; i++)
		free(late->heap[i]);
	free(late->heap);
}
