/* Small captures in each format, and a way to open bytes as one. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "cli/capture.h"
#include "tests/unit/hex.h"

#define CAPTURE_ROOM 512

/* Each has two packets of raw IP, five bytes long, at 2^32 + 2 ns as nearly as its clock can say.
 */
#define SECTION "0a0d0d0a 1c000000 4d3c2b1a 01000000 ffffffffffffffff 1c000000 "
/* With a clock of nanoseconds. */
#define INTERFACE "01000000 20000000 65000000 00000000 09000100 09000000 00000000 20000000 "
#define PACKET                                                                             \
	"06000000 28000000 00000000 01000000 02000000 05000000 40000000 0102030405000000 " \
	"28000000 "
#define OTHER_BLOCK "04000000 10000000 00000000 10000000 "
#define PCAPNG SECTION INTERFACE PACKET OTHER_BLOCK PACKET
#define LITTLE_RECORD "04000000 02d89411 05000000 40000000 0102030405 "
#define PCAP_LITTLE \
	"4d3cb2a1 02000400 00000000 00000000 ffff0000 65000000 " LITTLE_RECORD LITTLE_RECORD
#define BIG_RECORD "00000004 00048037 00000005 00000040 0102030405 "
/* Its link type also tells of an FCS. */
#define PCAP_BIG "a1b2c3d4 00020004 00000000 00000000 0000ffff 24000065 " BIG_RECORD BIG_RECORD

/* Writes one gzip member of at most CAPTURE_ROOM bytes, and returns its length. */
static inline size_t bytes_gzip(uint8_t *to, uint8_t *from, size_t length)
{
	z_stream stream = {
		.next_in = from, .avail_in = length, .next_out = to, .avail_out = CAPTURE_ROOM};

	if (deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 1, Z_DEFAULT_STRATEGY) != Z_OK ||
	    deflate(&stream, Z_FINISH) != Z_STREAM_END)
		abort();
	deflateEnd(&stream);
	return CAPTURE_ROOM - stream.avail_out;
}

static inline struct capture *capture_of(const uint8_t *bytes, size_t length, struct error *error)
{
	static char path[32];
	int fd = memfd_create("capture", 0);

	if (fd < 0 || write(fd, bytes, length) != (ssize_t)length)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	struct capture *capture = capture_open(path, error);

	close(fd);
	return capture;
}
