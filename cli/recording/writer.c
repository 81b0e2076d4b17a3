#include "cli/recording/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/recording/format.h"

#define BLOCK_BYTES_USUAL (256U << 10)
#define BLOCK_SPAN_NS (100 * NS_PER_MS)
#define LAST_BYTES (2 * sizeof(struct block_header) + tape_entry_span(1))

static int write_block(struct recording_writer *writer, const void *body, size_t bytes)
{
	struct block_header header = {BLOCK_MARK, 0, writer->number++, bytes};

	header.checksum = block_checksum(&header, body);
	writer->bytes += sizeof(header);
	if (fwrite(&header, sizeof(header), 1, writer->file) != 1 ||
	    fwrite(body, bytes, 1, writer->file) != 1 || fflush(writer->file))
		return -errno;
	return 0;
}

int recording_writer_begin(struct recording_writer *writer, FILE *file, const json_t *preface,
                           uint64_t bytes_max)
{
	const struct recording_label label = {RECORDING_LABEL, TAPE_VERSION, 0};
	char *text = json_dumps(preface, JSON_COMPACT);
	size_t bytes = text ? strlen(text) : 0;
	int status = -ENOMEM;

	*writer = (struct recording_writer){.file = file,
	                                    .block = malloc(BLOCK_BYTES_MAX),
	                                    .bytes = sizeof(label) + bytes,
	                                    .bytes_max = bytes_max};
	if (writer->bytes + sizeof(struct block_header) + LAST_BYTES > bytes_max)
		status = -EFBIG;
	else if (text && writer->block)
		status = fwrite(&label, sizeof(label), 1, file) == 1
		                 ? write_block(writer, text, bytes)
		                 : -errno;
	free(text);
	return status;
}

static void append(struct recording_writer *writer, struct tape_entry entry, const void *payload)
{
	size_t span = tape_entry_span(entry.bytes);
	uint8_t *at = memset(writer->block + writer->used, 0, span);

	memcpy(mempcpy(at, &entry, sizeof(entry)), payload, entry.bytes);
	if (!writer->used)
		writer->first_ns = entry.ns;
	writer->used += span;
	writer->bytes += span;
}

static int flush(struct recording_writer *writer)
{
	size_t bytes = writer->used;

	writer->used = 0;
	return write_block(writer, writer->block, bytes);
}

int recording_writer_add(struct recording_writer *writer, struct tape_entry entry,
                         const void *payload)
{
	if (entry.bytes > TAPE_PAYLOAD_MAX_BYTES ||
	    writer->bytes + tape_entry_span(entry.bytes) + LAST_BYTES > writer->bytes_max)
		return -EFBIG;
	append(writer, entry, payload);
	if (writer->used < BLOCK_BYTES_USUAL && entry.ns < writer->first_ns + BLOCK_SPAN_NS)
		return 0;
	return flush(writer);
}

int recording_writer_end(struct recording_writer *writer, enum tape_ending ending, uint64_t now_ns)
{
	int status = 0;

	if (writer->number && ending) {
		append(writer, (struct tape_entry){1, TAPE_END, .ns = now_ns}, &(uint8_t){ending});
		status = flush(writer);
	}
	free(writer->block);
	return status;
}
