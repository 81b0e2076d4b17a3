#include "cli/doctor/fabric.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/doctor/switches.h"
#include "common/bus/tap_reader.h"
#include "common/model/batch.h"
#include "common/service/clock.h"

static bool all_are_full(const struct sample *samples, unsigned count)
{
	while (count && sample_is_full(&samples[count - 1]))
		count--;
	return !count;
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
	int status = tap ? tap_reader_attach(tap, config, BUS_COLLECTOR_TAP, error)
	                 : error_set(error, ENOMEM, "out of memory");
	uint64_t began_ns = clock_now_ns();
	enum tape_ending ending = ENDED_NONE;

	while (!status && !ending && !all_are_full(samples, config->n_planes)) {
		const struct tape_entry *entry =
			tap_reader_next(tap, began_ns + seconds * NS_PER_S, &ending);

		if (entry && entry->kind == TAPE_FRAME)
			sample_add_frame(&samples[entry->plane], tape_payload(entry), entry->bytes);
		else if (entry && entry->kind == TAPE_OUTCOMES)
			add_probes(&samples[entry->plane], tape_payload(entry), began_ns);
	}
	tap_reader_free(tap);
	if (ending == ENDED_HANGUP)
		return error_set(error, EINTR, "the collector stopped or reloaded meanwhile");
	if (ending == ENDED_OVERLOAD)
		return error_set(error, EBUSY, "the collector is overloaded");
	/* What came before an overrun is whole, and a fabric that busy gives much of it. */
	return status;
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
