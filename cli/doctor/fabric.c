#include "cli/doctor/fabric.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/doctor/switches.h"
#include "common/bus/tap_reader.h"
#include "common/model/batch.h"
#include "common/service/clock.h"

static uint32_t choose_share(const struct config *config, unsigned seconds)
{
	uint64_t rate = 0;

	for (unsigned i = 0; i < config->n_planes; i++)
		rate = MAX_OF(rate, config->planes[i].max_rate);
	return rate * seconds / SAMPLE_PROBES_MAX + 1;
}

/* The copies of a probe that was sent before the sample began are not in it. */
static void add_probes(struct sample *sample, const struct batch *batch, uint64_t began_ns)
{
	const struct outcome *probes = (const void *)batch->records;

	for (uint32_t i = 0; i < batch->header.count; i++)
		if (probes[i].sent_ns >= began_ns)
			sample_add_probe(sample, &probes[i]);
}

static int listen_for(const struct config *config, unsigned seconds, struct sample *samples,
                      struct error *error)
{
	struct tap_reader *tap = tap_reader_new();
	int status = tap ? tap_reader_attach(tap, config, BUS_COLLECTOR_TAP,
	                                     choose_share(config, seconds), error)
	                 : error_set(error, ENOMEM, "out of memory");
	uint64_t began_ns = clock_now_ns();
	enum tape_ending ending = ENDING_NONE;

	while (!status && !ending) {
		const struct tape_entry *entry =
			tap_reader_next(tap, began_ns + seconds * NS_PER_S, &ending);

		if (entry && entry->kind == TAPE_FRAME)
			sample_add_frame(&samples[entry->plane], (const void *)entry->payload,
			                 entry->bytes);
		else if (entry && entry->kind == TAPE_OUTCOMES)
			add_probes(&samples[entry->plane], (const void *)entry->payload, began_ns);
	}
	tap_reader_free(tap);
	if (status || ending == ENDING_TIME)
		return status;
	return error_set(error, EINTR, "%s",
	                 ending == ENDING_HANGUP
	                         ? "the collector stopped or reloaded meanwhile"
	                         : "this machine is too busy; see `faultline status`");
}

void fabric_check(struct checkup *checkup, const struct config *config, unsigned seconds)
{
	struct sample samples[PLANES_MAX] = {0};
	struct error error;

	for (unsigned i = 0; i < config->n_planes; i++)
		checkup->out_of_memory |=
			sample_init(&samples[i], config->topology, &config->planes[i]) != 0;
	if (!checkup->out_of_memory && listen_for(config, seconds, samples, &error)) {
		checkup_note(checkup, STAGE_MIRRORS, FINDING_WRONG, "Mend that, and run this again",
		             "The copies cannot be sampled: %s", error.text);
	} else if (!checkup->out_of_memory) {
		for (unsigned i = 0; i < config->n_planes; i++)
			sample_join(&samples[i]);
		switches_judge(checkup, samples, config->n_planes);
	}
	for (unsigned i = 0; i < config->n_planes; i++)
		sample_fini(&samples[i]);
}
