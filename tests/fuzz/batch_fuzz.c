/* The check on the records that services send each other. */
#include "common/model/batch.h"
#include "lab/clos.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/hex.h"

static const struct topology *fabric(void)
{
	static struct topology *topology;
	struct error error;

	if (!topology) {
		json_t *root = clos_topology(&CLOS_DEFAULT, &error);

		topology = topology_from_json(root, ADDRESSES_REQUIRED, &error);
		json_decref(root);
	}
	assert(topology);
	return topology;
}

void fuzz_one(const uint8_t *bytes, size_t length)
{
	/* Aligned, and no longer than what was received, so that a read past that is seen. */
	struct batch *batch = (struct batch *)bytes_copy(bytes, length);

	if (batch_check(batch, length, fabric()) == 0)
		assert(batch_bytes(batch) == length && batch->header.type < RECORD_TYPES);
	free(batch);
}

static int seed_batch(void *context, const struct batch *batch, size_t bytes)
{
	(void)context;
	fuzz_seed(batch, bytes);
	return 0;
}

void fuzz_write_seeds(void)
{
	static struct batch_writer writer;

	batch_writer_init(&writer, (struct batch_sink){.send = seed_batch}, fabric(), 0, 1);
	for (enum record_type type = 0; type < RECORD_TYPES; type++) {
		void *record = batch_append(&writer, type);

		memset(record, 0, writer.record_bytes);
	}
	batch_flush(&writer);
}
