#include "cli/recording/reader.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/recording/format.h"

#define READ_STEP_BYTES (1U << 20)

struct recording_reader {
	gzFile file;
	uint8_t *block;
	size_t room, bytes, at;
	uint64_t offset; /* in the file */
	uint32_t next_number;
	bool skipping;
	struct recording_damage damage;
};

static bool read_exactly(struct recording_reader *reader, void *to, unsigned bytes)
{
	int got = gzread(reader->file, to, bytes);

	reader->offset += MAX_OF(got, 0);
	return got == (int)bytes;
}

/* The room grows only as bytes come, so a false length costs no memory. */
static bool read_body(struct recording_reader *reader, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += READ_STEP_BYTES) {
		size_t step = MIN_OF(bytes - at, READ_STEP_BYTES);

		if (at + step > reader->room) {
			uint8_t *larger = realloc(reader->block, at + step);

			if (!larger)
				return false;
			reader->block = larger;
			reader->room = at + step;
		}
		if (!read_exactly(reader, reader->block + at, step))
			return false;
	}
	return true;
}

static void note_damage(struct recording_reader *reader, uint64_t offset)
{
	if (!reader->skipping && reader->damage.stretches++ == 0)
		reader->damage.first_byte = offset;
	reader->skipping = true;
}

static bool find_header(struct recording_reader *reader, struct block_header *header)
{
	uint8_t *bytes = (uint8_t *)header;

	if (!read_exactly(reader, header, sizeof(*header)))
		return false;
	while (header->mark != BLOCK_MARK || !header->bytes || header->bytes > BLOCK_BYTES_MAX) {
		note_damage(reader, reader->offset - sizeof(*header));
		memmove(bytes, bytes + 1, sizeof(*header) - 1);
		if (!read_exactly(reader, bytes + sizeof(*header) - 1, 1))
			return false;
	}
	return true;
}

static bool read_block(struct recording_reader *reader)
{
	struct block_header header;

	reader->at = reader->bytes = 0;
	while (find_header(reader, &header) && read_body(reader, header.bytes)) {
		bool whole = header.checksum == block_checksum(&header, reader->block);

		if (!whole || header.number != reader->next_number)
			note_damage(reader, reader->offset - header.bytes - sizeof(header));
		if (whole && header.number >= reader->next_number) {
			reader->next_number = header.number + 1;
			reader->bytes = header.bytes;
			reader->skipping = false;
			return true;
		}
	}
	return false;
}

static json_t *read_preface(struct recording_reader *reader, struct error *error)
{
	struct recording_label label;
	struct block_header header;

	if (!read_exactly(reader, &label, sizeof(label)) ||
	    memcmp(label.text, RECORDING_LABEL, sizeof(label.text)) != 0)
		error_format(error, "this is no recording; `faultline record` makes one, and "
		                    "`faultline decode` reads captures");
	else if (!label.version || label.version > TAPE_VERSION)
		error_format(error,
		             "its format is version %u, and this release reads up to %u; replay it "
		             "with a "
		             "later release",
		             label.version, TAPE_VERSION);
	else if (!read_exactly(reader, &header, sizeof(header)) || !header.bytes ||
	         header.bytes > PREFACE_BYTES_MAX || !read_body(reader, header.bytes) ||
	         header.checksum != block_checksum(&header, reader->block))
		error_format(error, "it is cut off or damaged within its topology and settings, "
		                    "without which nothing can be replayed; copy it again");
	else
		return document_parse((const char *)reader->block, header.bytes, error);
	return NULL;
}

struct recording_reader *recording_reader_open(int descriptor, json_t **preface,
                                               struct error *error)
{
	struct recording_reader *reader = calloc(1, sizeof(*reader));
	gzFile file = reader ? gzdopen(descriptor, "rb") : NULL;

	if (!file) {
		error_format(error, "out of memory");
		close(descriptor);
		free(reader);
		return NULL;
	}
	*reader = (struct recording_reader){.file = file, .next_number = 1};
	*preface = read_preface(reader, error);
	if (*preface)
		return reader;
	recording_reader_close(reader);
	return NULL;
}

void recording_reader_close(struct recording_reader *reader)
{
	if (!reader)
		return;
	gzclose(reader->file);
	free(reader->block);
	free(reader);
}

const struct tape_entry *recording_reader_next(struct recording_reader *reader)
{
	while (reader->at < reader->bytes || read_block(reader)) {
		const struct tape_entry *entry =
			(const struct tape_entry *)(reader->block + reader->at);
		size_t left = reader->bytes - reader->at;

		if (left >= sizeof(*entry) && tape_entry_span(entry->bytes) <= left) {
			reader->at += tape_entry_span(entry->bytes);
			return entry;
		}
		note_damage(reader, reader->offset - left);
		reader->at = reader->bytes;
	}
	return NULL;
}

struct recording_damage recording_reader_damage(const struct recording_reader *reader)
{
	return reader->damage;
}
