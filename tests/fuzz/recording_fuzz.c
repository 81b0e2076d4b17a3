/* The reader of recordings, and the cores behind it. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/recording/format.h"
#include "cli/recording/replayer.h"
#include "cli/recording/writer.h"
#include "collector/lore.h"
#include "lab/clos.h"
#include "localizer/locate/lore.h"
#include "tests/fuzz/fuzz.h"

#define BEGAN_NS 1000000000

/* What the first byte of an input makes of the rest. */
enum mode {
	MODE_FILE,
	MODE_BLOCKS,  /* it follows a good preface */
	MODE_ENTRIES, /* it is a block with a good checksum, which a fuzzer would never find */
	MODES,
};

static json_t *preface(void)
{
	static json_t *json;
	struct error error;

	if (!json)
		json = json_pack("{si si si sb s{ss ss ss si} s{ss ss ss} so}", "began_ns",
		                 BEGAN_NS, "unix_offset_ns", 1, "clear_after_ns", BEGAN_NS,
		                 "with_localizer", true, "prober", "port", "probe0", "address",
		                 "198.19.200.2/24", "gateway", "198.19.200.1", "dscp", 5,
		                 "collector", "port", "mirror0", "address", "198.19.201.2/24",
		                 "gateway", "198.19.201.1", "topology",
		                 clos_topology(&CLOS_DEFAULT, &error));
	return json;
}

void fuzz_one(const uint8_t *bytes, size_t length)
{
	if (length < 2)
		return;

	enum mode mode = bytes[0] % MODES;
	struct block_header header = {BLOCK_MARK, 0, 1, length - 1};
	FILE *file = fdopen(memfd_create("recording", 0), "w+");
	struct recording_writer writer = {0};
	struct error error;

	assert(file);
	if (mode != MODE_FILE)
		recording_writer_begin(&writer, file, preface(), UINT32_MAX);
	recording_writer_end(&writer, ENDED_NONE, 0);
	header.checksum = block_checksum(&header, bytes + 1);
	if (mode == MODE_ENTRIES)
		fwrite(&header, sizeof(header), 1, file);
	fwrite(bytes + 1, length - 1, 1, file);
	fseek(file, 0, SEEK_SET);

	json_t *result = replay_recording(dup(fileno(file)), &error);

	assert(mode == MODE_FILE ? result || error.text[0] : result != NULL);
	json_decref(result);
	fclose(file);
}

struct seed {
	uint8_t bytes[8192];
	size_t length;
	uint64_t now_ns;
};

static void add(struct seed *seed, enum tape_kind kind, const void *payload, size_t bytes)
{
	struct tape_entry entry = {bytes, kind, .ns = seed->now_ns += 30 * NS_PER_MS};

	memcpy(mempcpy(seed->bytes + seed->length, &entry, sizeof(entry)), payload, bytes);
	seed->length += tape_entry_span(bytes);
}

static int add_batch(void *seed, const struct batch *batch, size_t bytes)
{
	add(seed, batch->header.type == RECORD_OUTCOME ? TAPE_OUTCOMES : TAPE_NEWS, batch, bytes);
	return 0;
}

void fuzz_write_seeds(void)
{
	static const char fault[] = "{\"fault\": {\"id\": 1, \"kind\": \"loss\", \"loss\": 0.5, "
				    "\"suspects\": [{\"type\": \"link\", \"from\": \"leaf1:swp1\", "
				    "\"to\": \"spine0:swp3\"}, {\"type\": \"switch\", \"name\": "
				    "\"leaf0\"}]}, \"sketch\": {\"lost\": 9, \"selection\": 1}}";
	static struct seed seed = {{MODE_ENTRIES}, 1, BEGAN_NS};
	static struct batch_writer writer;
	struct flow_key key = {.via = {NO_SWITCH, NO_SWITCH}};
	struct flow_lore flow = {.expires_ns = UINT32_MAX,
	                         .key = key,
	                         .answered = 1,
	                         .sightings = {1, {sighting_make(LEG_BARE, PROBE_TTL, false, 0)}}};
	struct error error;
	struct topology *topology = topology_from_json(json_object_get(preface(), "topology"),
	                                               ADDRESSES_REQUIRED, &error);

	add(&seed, TAPE_LOCATOR_LORE, &(struct locator_lore){.next_fault_id = 2},
	    sizeof(struct locator_lore));
	add(&seed, TAPE_STREAM_LORE, &(struct stream_lore){0}, sizeof(struct stream_lore));
	add(&seed, TAPE_OPEN_FAULT, fault, strlen(fault));
	add(&seed, TAPE_CONTAINERS, &(struct container_lore){{0x20, 1}, {7, 0, "job"}, 1},
	    sizeof(struct container_lore));
	add(&seed, TAPE_COLLECTOR_LORE, &(struct collector_lore){0}, sizeof(struct collector_lore));
	add(&seed, TAPE_FLOW_LORE, &flow, sizeof(flow));
	batch_writer_init(&writer, (struct batch_sink){add_batch, &seed}, topology, 0, 1);
	for (uint32_t id = 0; id < 4; id++)
		*(struct outcome *)batch_append(&writer, RECORD_OUTCOME) =
			(struct outcome){.sent_ns = seed.now_ns,
		                         .id = id,
		                         .key = key,
		                         .variant = {.ip_bytes = 46},
		                         .result = id};
	*(struct container_result *)batch_append(&writer, RECORD_CONTAINER_RESULT) =
		(struct container_result){.address = 7, .nic_answered = true};
	batch_flush(&writer);
	add(&seed, TAPE_HEARTBEAT, &(struct tape_heartbeat){0}, sizeof(struct tape_heartbeat));
	add(&seed, TAPE_TURN, &(struct tape_turn){0}, sizeof(struct tape_turn));
	add(&seed, TAPE_VERDICT, fault, strlen(fault));
	add(&seed, TAPE_END, &(uint8_t){ENDED_TIME}, 1);
	fuzz_seed(seed.bytes, seed.length);
	seed.bytes[0] = MODE_BLOCKS;
	fuzz_seed(seed.bytes, seed.length);
	fuzz_seed("\0" RECORDING_LABEL, 1 + sizeof(RECORDING_LABEL));
	topology_free(topology);
}
