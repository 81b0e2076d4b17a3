#include "cli/capture_file.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/units.h"

/* Small enough that what was read is still in the CPU's cache when it is parsed. */
#define READ_BYTES (64 << 10)
#define GZIP_MAGIC 0x1f8b
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

struct gunzip {
	z_stream stream;
	bool inside_member;
	uint8_t packed[READ_BYTES];
};

/* Returns 0 at the end and on failure. */
static size_t read_plain(struct capture_file *file, uint8_t *to, size_t room)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(file->fd, to, room));

	if (got < 0)
		file->problem = strerror(errno);
	return MAX_OF(got, 0);
}

/* Likewise. Files that were joined with cat have several members. */
static size_t read_packed(struct capture_file *file, uint8_t *to, size_t room)
{
	struct gunzip *gunzip = file->gunzip;
	z_stream *stream = &gunzip->stream;

	stream->next_out = to;
	stream->avail_out = room;
	while (stream->avail_out == room && !file->problem) {
		int status = inflate(stream, Z_SYNC_FLUSH);

		if (status == Z_STREAM_END) {
			gunzip->inside_member = false;
			inflateReset(stream);
		} else if (status == Z_OK) {
			gunzip->inside_member = true;
		} else if (status != Z_BUF_ERROR) {
			file->problem = "its gzip data is damaged";
		} else {
			stream->next_in = gunzip->packed;
			stream->avail_in = read_plain(file, gunzip->packed, READ_BYTES);
			if (stream->avail_in == 0)
				break;
		}
	}
	return room - stream->avail_out;
}

/* What has been read so far turns out to be packed. */
static void start_gunzip(struct capture_file *file)
{
	struct gunzip *gunzip = file->gunzip = calloc(1, sizeof(*gunzip));

	if (!gunzip || inflateInit2(&gunzip->stream, GZIP_WINDOW_BITS) != Z_OK) {
		file->problem = "out of memory";
	} else {
		gunzip->stream.avail_in = file->end - file->at;
		gunzip->stream.next_in = memcpy(gunzip->packed, file->at, gunzip->stream.avail_in);
	}
	file->at = file->end;
}

void capture_file_init(struct capture_file *file, int fd)
{
	*file = (struct capture_file){.fd = fd};

	const uint8_t *magic = capture_file_peek(file, 2);

	if (magic && load_be16(magic) == GZIP_MAGIC)
		start_gunzip(file);
}

void capture_file_fini(struct capture_file *file)
{
	if (file->gunzip)
		inflateEnd(&file->gunzip->stream);
	free(file->gunzip);
	free(file->buffer);
}

/* Moves what is unread to the start of a buffer that has room for length bytes. */
static void make_room(struct capture_file *file, size_t length)
{
	size_t unread = file->end - file->at, wanted = MAX_OF(length, READ_BYTES);

	if (unread)
		memmove(file->buffer, file->at, unread);
	if (wanted > file->buffer_bytes) {
		uint8_t *larger = realloc(file->buffer, wanted);

		if (larger) {
			file->buffer = larger;
			file->buffer_bytes = wanted;
		} else {
			file->problem = "out of memory";
		}
	}
	file->at = file->buffer;
	file->end = file->buffer + unread;
}

bool capture_file_fill(struct capture_file *file, size_t length)
{
	make_room(file, length);
	while ((size_t)(file->end - file->at) < length && !file->problem) {
		size_t room = MAX_OF(length, READ_BYTES) - (file->end - file->at);
		size_t got = (file->gunzip ? read_packed : read_plain)(file, file->end, room);

		if (got == 0)
			break;
		file->end += got;
	}
	return (size_t)(file->end - file->at) >= length;
}

enum capture_result capture_file_ending(const struct capture_file *file, struct error *error)
{
	if (file->problem)
		return capture_damaged(error, file->problem);
	return file->at != file->end || (file->gunzip && file->gunzip->inside_member)
	               ? CAPTURE_CUT_OFF
	               : CAPTURE_END;
}
