#include "cli/recording/replayer.h"

#include <stdlib.h>

#include "cli/recording/preface.h"
#include "cli/recording/reader.h"
#include "cli/recording/verdicts.h"
#include "collector/lore.h"
#include "localizer/locate/lore.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/fault_sketch.h"

#define SPAN_MAX_NS (86400 * NS_PER_S)

struct replayer {
	struct config *config;
	struct preface preface;
	struct reporter reporter;
	struct collector *collectors[PLANES_MAX];
	struct locator *locator;
	struct batch batch;
	struct batch_writer heartbeats;
	bool has_news; /* for the locator, since its last tick */
	uint64_t now_ns;

	/* The faults that were open at the start, and their published words. */
	struct fault inherited[OPEN_FAULTS_MAX];
	json_t *words[OPEN_FAULTS_MAX];
	size_t n_inherited;
	struct intmap numbers; /* of containers' addresses: from the tape's to ours */

	json_t *replayed, *live;
	json_int_t frames, outcomes, refused;
	enum tape_ending ending;
};

static int ignore_batch(void *context, const struct batch *batch, size_t bytes)
{
	(void)context, (void)batch, (void)bytes;
	return 0;
}

static int tell_locator(void *context, const struct batch *batch, size_t bytes)
{
	struct replayer *replayer = context;
	int status = batch_check(batch, bytes, replayer->config->topology);

	if (!status)
		locator_handle(replayer->locator, batch, replayer->now_ns);
	replayer->has_news = true;
	return status;
}

static void keep_verdict(void *context, const struct fault *fault)
{
	struct replayer *replayer = context;
	json_t *json = NULL;

	for (size_t i = 0; !json && i < replayer->n_inherited; i++)
		if (replayer->inherited[i].id == fault->id &&
		    fault_stands(&replayer->inherited[i], fault))
			json = report_recalled(&replayer->reporter, replayer->words[i], fault,
			                       NULL);
	verdicts_put(replayer->replayed,
	             json ? json : report_fault(&replayer->reporter, fault, NULL));
}

static bool start_cores(struct replayer *replayer)
{
	const struct config *config = replayer->config;
	struct batch_sink nowhere = {ignore_batch, NULL}, locator = {tell_locator, replayer};
	struct locator_settings settings = {.topology = config->topology,
	                                    .planes = config->planes,
	                                    .n_planes = config->n_planes,
	                                    .clear_after_ns = config->clear_after_ns};

	replayer->now_ns = replayer->preface.began_ns;
	replayer->replayed = json_object();
	replayer->live = json_object();
	replayer->locator = locator_new(
		&settings,
		(struct locator_sinks){.faults = {keep_verdict, replayer}, .probers = nowhere},
		replayer->now_ns);
	batch_writer_init(&replayer->heartbeats, locator, config->topology, 0, 1);
	for (unsigned i = 0; i < config->n_planes; i++) {
		replayer->collectors[i] = collector_new(config->topology, &config->planes[i],
		                                        (struct collector_sinks){nowhere, locator},
		                                        1, replayer->now_ns);
		if (!replayer->collectors[i])
			return false;
	}
	return replayer->locator && replayer->replayed && replayer->live &&
	       !reporter_init(&replayer->reporter, config->topology,
	                      replayer->preface.unix_offset_ns);
}

/* The bus's version and the fingerprint may have changed since, for records that no tape has. */
static bool load_batch(struct replayer *replayer, const struct tape_entry *entry)
{
	if (entry->bytes > sizeof(replayer->batch))
		return false;
	memcpy(&replayer->batch, tape_payload(entry), entry->bytes);
	replayer->batch.header.version = BATCH_VERSION;
	replayer->batch.header.fingerprint = replayer->config->topology->fingerprint;
	return batch_check(&replayer->batch, entry->bytes, replayer->config->topology) == 0;
}

static bool beat(struct replayer *replayer, unsigned plane, const struct tape_heartbeat *heartbeat)
{
	if (heartbeat->state > PORT_NO_GATEWAY)
		return false;
	replayer->heartbeats.batch.header.plane = plane;
	*(struct prober_report *)batch_append(&replayer->heartbeats, RECORD_PROBER_REPORT) =
		(struct prober_report){.port.state = heartbeat->state,
	                               .job_rate = heartbeat->job_rate};
	batch_flush(&replayer->heartbeats);
	return true;
}

static bool play_news(struct replayer *replayer, const struct tape_entry *entry)
{
	const struct batch_header *header = &replayer->batch.header;
	struct container_result *results = (void *)replayer->batch.records;

	if (!load_batch(replayer, entry))
		return false;
	if (header->type == RECORD_CONTAINER_RESULT)
		for (uint32_t i = 0; replayer->numbers.entries && i < header->count; i++)
			results[i].address = intmap_get(&replayer->numbers, results[i].address);
	else if (header->type != RECORD_READING && header->type != RECORD_DISCARD)
		return false;
	return tell_locator(replayer, &replayer->batch, entry->bytes) == 0;
}

/* Without the localizer's part of the tape, outcomes are the only sign that the prober lived. */
static bool play_outcomes(struct replayer *replayer, const struct tape_entry *entry,
                          uint64_t now_ns)
{
	if (!load_batch(replayer, entry) || replayer->batch.header.type != RECORD_OUTCOME)
		return false;
	replayer->outcomes += replayer->batch.header.count;
	collector_handle(replayer->collectors[entry->plane], &replayer->batch, now_ns);
	return replayer->preface.with_localizer ||
	       beat(replayer, entry->plane, &(struct tape_heartbeat){.state = PORT_READY});
}

static bool play_to_collector(struct replayer *replayer, const struct tape_entry *entry)
{
	struct collector *collector = replayer->collectors[entry->plane];
	uint64_t now_ns = MAX_OF(entry->ns, replayer->preface.began_ns);
	const void *payload = tape_payload(entry);
	const struct tape_turn *turn = payload;

	switch (entry->kind) {
	case TAPE_FRAME:
		replayer->frames++;
		collector_receive(collector, (const uint8_t *[]){payload},
		                  &(uint16_t){MIN_OF(entry->bytes, UINT16_MAX)}, 1, now_ns);
		return true;
	case TAPE_TURN:
		if (entry->bytes != sizeof(*turn) || turn->state > PORT_NO_GATEWAY)
			return false;
		collector_turn(collector, &(struct collector_turn){now_ns, turn->void_ns,
		                                                   turn->missed, turn->state});
		return true;
	case TAPE_OUTCOMES:
		return play_outcomes(replayer, entry, now_ns);
	case TAPE_COLLECTOR_LORE:
		if (entry->bytes != sizeof(struct collector_lore))
			return false;
		lore_teach_collector(collector, payload);
		return true;
	default:
		return entry->bytes == sizeof(struct flow_lore) &&
		       lore_teach_flow(collector, payload, now_ns);
	}
}

/* An overlay can recall faults only until its containers are declared. */
static bool inherit(struct replayer *replayer, json_t *published, const json_t *sketch)
{
	struct fault *fault = &replayer->inherited[replayer->n_inherited];

	if (replayer->n_inherited == OPEN_FAULTS_MAX || replayer->numbers.entries ||
	    !fault_revive(&replayer->reporter, published, sketch, fault) || !fault->id ||
	    fault->id >= replayer->locator->next_fault_id ||
	    fault->plane >= replayer->config->n_planes)
		return false;
	replayer->words[replayer->n_inherited++] = json_incref(published);
	verdicts_put(replayer->replayed, json_incref(published));
	recall_faults(replayer->locator, fault, 1, replayer->now_ns);
	return true;
}

static bool play_fault(struct replayer *replayer, const struct tape_entry *entry)
{
	json_t *json = json_loadb((const char *)tape_payload(entry), entry->bytes, 0, NULL);
	json_t *published = json_object_get(json, "fault");
	bool valid = json_is_object(published) &&
	             (entry->kind == TAPE_VERDICT ||
	              inherit(replayer, published, json_object_get(json, "sketch")));

	if (valid)
		verdicts_put(replayer->live, json_incref(published));
	json_decref(json);
	return valid;
}

static bool play_to_locator(struct replayer *replayer, const struct tape_entry *entry)
{
	struct locator *locator = replayer->locator;
	const void *payload = tape_payload(entry);

	switch (entry->kind) {
	case TAPE_NEWS:
		return play_news(replayer, entry);
	case TAPE_HEARTBEAT:
		return entry->bytes == sizeof(struct tape_heartbeat) &&
		       beat(replayer, entry->plane, payload);
	case TAPE_LOCATOR_LORE:
		return entry->bytes == sizeof(struct locator_lore) &&
		       lore_teach_locator(locator, payload, replayer->now_ns);
	case TAPE_STREAM_LORE:
		return entry->bytes == sizeof(struct stream_lore) &&
		       lore_teach_stream(locator, payload);
	case TAPE_NIC_LORE:
		return lore_teach_nics(locator, payload, entry->bytes);
	case TAPE_CONTAINERS:
		return lore_teach_containers(locator, payload,
		                             entry->bytes / sizeof(struct container_lore),
		                             &replayer->numbers, replayer->now_ns);
	default:
		return play_fault(replayer, entry);
	}
}

static bool play(struct replayer *replayer, const struct tape_entry *entry)
{
	if (entry->kind == TAPE_PADDING || entry->kind >= TAPE_KINDS ||
	    entry->plane >= replayer->config->n_planes ||
	    entry->ns > replayer->preface.began_ns + SPAN_MAX_NS)
		return false;
	replayer->now_ns = MAX_OF(replayer->now_ns, entry->ns);
	if (entry->kind == TAPE_END) {
		uint8_t ending =
			entry->bytes ? *(const uint8_t *)tape_payload(entry) : TAPE_ENDINGS;

		replayer->ending = ending < TAPE_ENDINGS ? ending : ENDED_NONE;
		return ending < TAPE_ENDINGS;
	}

	bool valid = entry->kind < TAPE_NEWS ? play_to_collector(replayer, entry)
	                                     : play_to_locator(replayer, entry);

	if (replayer->has_news)
		locator_tick(replayer->locator, replayer->now_ns);
	replayer->has_news = false;
	return valid;
}

/* Copies may have been in a damaged stretch, so no probe sent until its end may count. */
static void play_all(struct replayer *replayer, struct recording_reader *reader)
{
	const struct tape_entry *entry;
	uint64_t stretches = 0;

	while ((entry = recording_reader_next(reader))) {
		bool follows_damage = recording_reader_damage(reader).stretches != stretches;

		stretches = recording_reader_damage(reader).stretches;
		for (unsigned i = 0; follows_damage && i < replayer->config->n_planes; i++)
			collector_void(replayer->collectors[i], entry->ns);
		replayer->refused += !play(replayer, entry);
	}
}

static json_t *conclude(const struct replayer *replayer, struct recording_damage damage)
{
	static const char *const endings[TAPE_ENDINGS] = {"cut-off", "time",     "bytes", "signal",
	                                                  "overrun", "overload", "hangup"};
	bool compared = replayer->preface.with_localizer;
	json_t *faults = verdicts_list(replayer->replayed);
	json_t *live = compared ? verdicts_list(replayer->live) : json_null();
	json_t *agrees = compared ? json_boolean(verdicts_agree(faults, live)) : json_null();

	return json_pack("{s{so so sI sI ss sI so sI} so so so}", "recording", "began",
	                 report_time(&replayer->reporter, replayer->preface.began_ns), "seconds",
	                 report_age(replayer->now_ns, replayer->preface.began_ns), "frames",
	                 replayer->frames, "outcomes", replayer->outcomes, "ending",
	                 endings[replayer->ending], "damaged_stretches",
	                 (json_int_t)damage.stretches, "first_damaged_byte",
	                 damage.stretches ? json_integer((json_int_t)damage.first_byte)
	                                  : json_null(),
	                 "refused_entries", replayer->refused, "faults", faults, "live", live,
	                 "agrees", agrees);
}

static void free_replayer(struct replayer *replayer)
{
	if (!replayer)
		return;
	for (unsigned i = 0; i < PLANES_MAX; i++)
		collector_free(replayer->collectors[i]);
	for (size_t i = 0; i < replayer->n_inherited; i++)
		json_decref(replayer->words[i]);
	intmap_fini(&replayer->numbers);
	locator_free(replayer->locator);
	reporter_fini(&replayer->reporter);
	json_decref(replayer->replayed);
	json_decref(replayer->live);
	config_free(replayer->config);
	free(replayer);
}

json_t *replay_recording(int descriptor, struct error *error)
{
	json_t *preface = NULL, *result = NULL;
	struct recording_reader *reader = recording_reader_open(descriptor, &preface, error);
	struct replayer *replayer = reader ? calloc(1, sizeof(*replayer)) : NULL;

	if (replayer)
		replayer->config = preface_read(preface, &replayer->preface, error);
	if (reader && (!replayer || replayer->config))
		error_format(error, "out of memory");
	if (replayer && replayer->config && start_cores(replayer)) {
		play_all(replayer, reader);
		result = conclude(replayer, recording_reader_damage(reader));
	}
	free_replayer(replayer);
	recording_reader_close(reader);
	json_decref(preface);
	return result;
}
