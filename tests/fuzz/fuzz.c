#include "tests/fuzz/fuzz.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>

#include "common/base/units.h"
#include "tests/unit/hex.h"

/* Unlike a length, a mark between packets survives a mutation that inserts bytes. */
static const uint8_t mark_bytes[] = {0xf1, 0x7e, 0xc3, 0x5a};

#define MARK_BYTES sizeof(mark_bytes)
#define SEED_MAX 16384

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static struct {
	const char *folder;
	unsigned count;
	size_t length;
	uint8_t bytes[SEED_MAX];
} seeds;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	seeds.folder = getenv("FAULTLINE_FUZZ_SEEDS");
	if (seeds.folder)
		fuzz_write_seeds();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	fuzz_one(bytes, length);
	return 0;
}

void fuzz_seed(const void *bytes, size_t length)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/seed-%u", seeds.folder, seeds.count++);

	FILE *file = fopen(path, "wbe");

	if (!file || fwrite(bytes, 1, length, file) != length || fclose(file))
		err(EXIT_FAILURE, "%s", path);
}

void fuzz_seed_packet(const void *bytes, size_t length, uint8_t choices)
{
	assert(seeds.length + 1 + length + MARK_BYTES <= SEED_MAX);
	seeds.bytes[seeds.length] = choices;
	memcpy(mempcpy(seeds.bytes + seeds.length + 1, bytes, length), mark_bytes, MARK_BYTES);
	seeds.length += 1 + length + MARK_BYTES;
}

void fuzz_seed_end(void)
{
	fuzz_seed(seeds.bytes, seeds.length);
	seeds.length = 0;
}

void fuzz_each_packet(const uint8_t *bytes, size_t length,
                      void (*take)(void *context, const struct fuzz_packet *packet), void *context)
{
	/* By the top two bits of the choices. Captures do step back. */
	static const int64_t steps_ns[] = {NS_PER_US, NS_PER_S, 20 * NS_PER_S, -(int64_t)NS_PER_S};
	const uint8_t *end = bytes + length;
	uint64_t now_ns = 10000 * NS_PER_S;

	while (bytes < end) {
		uint8_t choices = *bytes++;
		const uint8_t *mark = memmem(bytes, end - bytes, mark_bytes, MARK_BYTES);
		size_t size = (mark ? mark : end) - bytes;
		uint8_t *copy = bytes_copy(bytes, size);

		now_ns += steps_ns[choices >> 6];
		take(context, &(struct fuzz_packet){cursor_over(copy, size), choices, now_ns});
		free(copy);
		bytes = mark ? mark + MARK_BYTES : end;
	}
}

void fuzz_touch(const void *bytes, size_t length)
{
	if (length)
		free(bytes_copy(bytes, length));
}
