#include "collector/daemon/follower.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/service/log.h"

#define CHUNK_BYTES 65536
#define PIPE_BYTES (1 << 20)
#define TAIL_BYTES 256
#define REST_NS (10 * NS_PER_MS)

struct follower {
	const char *path;
	bool is_pipe;
	struct framer *framer;
	int descriptor; /* -1 while there is nothing at the path */
	off_t offset;
	/* What lay before the offset. If that has changed, the file was emptied and written anew.
	 */
	char tail[TAIL_BYTES];
	size_t tail_bytes;
	uint64_t rest_until_ns;
	int last_failure;
	char chunk[CHUNK_BYTES];
};

static int check_kind(const struct follower *follower, mode_t mode, struct error *error)
{
	if (follower->is_pipe && !S_ISFIFO(mode))
		return error_set(error, EINVAL,
		                 "%s is no named pipe; remove it, or list it as a \"file\"",
		                 follower->path);
	if (!follower->is_pipe && !S_ISREG(mode))
		return error_set(error, EINVAL, "%s is no regular file%s", follower->path,
		                 S_ISFIFO(mode) ? "; list it as a \"pipe\"" : "");
	return 0;
}

static int fail(const struct follower *follower, const char *deed, struct error *error)
{
	int cause = errno;

	return error_set(error, cause, "cannot %s %s: %s", deed, follower->path, strerror(cause));
}

static int open_path(struct follower *follower, struct error *error)
{
	struct stat status;

	if (follower->is_pipe && mkfifo(follower->path, 0660) && errno != EEXIST)
		return fail(follower, "make the pipe", error);
	if (stat(follower->path, &status))
		return fail(follower, "open", error);
	if (check_kind(follower, status.st_mode, error))
		return -EINVAL;
	follower->descriptor = open(follower->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (follower->descriptor < 0)
		return fail(follower, "open", error);
	if (follower->is_pipe)
		fcntl(follower->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
	follower->offset = 0;
	follower->tail_bytes = 0;
	return 0;
}

static void note_tail(struct follower *follower)
{
	off_t length = MIN_OF(follower->offset, TAIL_BYTES);
	ssize_t got =
		pread(follower->descriptor, follower->tail, length, follower->offset - length);

	follower->tail_bytes = MAX_OF(got, 0);
}

static void skip_to_end(struct follower *follower)
{
	off_t end = lseek(follower->descriptor, 0, SEEK_END);

	if (end <= 0)
		return;
	follower->offset = end;
	note_tail(follower);
	framer_join(follower->framer);
}

struct follower *follower_new(const struct gnmi_input *input, struct framer *framer,
                              struct error *error)
{
	struct follower *follower = calloc(1, sizeof(*follower));

	if (!follower) {
		error_format(error, "out of memory");
		return NULL;
	}
	follower->path = input->name;
	follower->is_pipe = input->kind == GNMI_PIPE;
	follower->framer = framer;
	follower->descriptor = -1;

	int status = open_path(follower, error);

	if (status == 0 && !follower->is_pipe)
		skip_to_end(follower);
	if (status == 0 || (status == -ENOENT && !follower->is_pipe))
		return follower;
	free(follower);
	return NULL;
}

void follower_free(struct follower *follower)
{
	if (follower && follower->descriptor >= 0)
		close(follower->descriptor);
	free(follower);
}

static void reopen(struct follower *follower)
{
	struct error error;
	int status = open_path(follower, &error);

	if (status && status != follower->last_failure)
		log_warning("counters.gnmi: %s; waiting for it", error.text);
	follower->last_failure = status;
}

static bool was_truncated(const struct follower *follower)
{
	char tail[TAIL_BYTES];
	ssize_t length = (ssize_t)follower->tail_bytes;

	return pread(follower->descriptor, tail, length, follower->offset - length) != length ||
	       memcmp(tail, follower->tail, length) != 0;
}

static ssize_t read_file(struct follower *follower)
{
	if (was_truncated(follower)) {
		framer_end(follower->framer);
		follower->offset = 0;
		follower->tail_bytes = 0;
	}

	ssize_t got = pread(follower->descriptor, follower->chunk, CHUNK_BYTES, follower->offset);

	if (got > 0) {
		follower->offset += got;
		follower->tail_bytes = MIN_OF(got, TAIL_BYTES);
		memcpy(follower->tail, follower->chunk + got - follower->tail_bytes,
		       follower->tail_bytes);
	}
	return got;
}

static ssize_t read_pipe(struct follower *follower)
{
	ssize_t got = read(follower->descriptor, follower->chunk, CHUNK_BYTES);

	/* The last writer has left. */
	if (got == 0)
		framer_end(follower->framer);
	return got;
}

/* A writer may keep to a rotated file for a while, so its successor counts once it holds anything.
 */
static bool was_replaced(const struct follower *follower)
{
	struct stat ours, there;

	if (stat(follower->path, &there) || fstat(follower->descriptor, &ours))
		return follower->is_pipe;
	if (ours.st_ino == there.st_ino && ours.st_dev == there.st_dev)
		return false;
	return follower->is_pipe || (there.st_size > 0 && ours.st_size <= follower->offset);
}

bool follower_read(struct follower *follower, uint64_t now_ns)
{
	if (now_ns < follower->rest_until_ns)
		return false;
	if (follower->descriptor < 0)
		reopen(follower);
	if (follower->descriptor >= 0) {
		ssize_t got = follower->is_pipe ? read_pipe(follower) : read_file(follower);

		if (got > 0) {
			framer_feed(follower->framer, follower->chunk, got);
			return true;
		}
		if (was_replaced(follower)) {
			framer_end(follower->framer);
			close(follower->descriptor);
			follower->descriptor = -1;
		}
	}
	follower->rest_until_ns = now_ns + REST_NS;
	return false;
}
