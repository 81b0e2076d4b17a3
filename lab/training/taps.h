/*
 * What switches export of simulated training: real mirror copies and sFlow datagrams, which go
 * through the collector's own decoders and meter, and come out as flow records.
 */
#pragma once

#include "common/flows/record.h"
#include "lab/training/training.h"

struct taps_settings {
	bool mirrors;        /* ERSPAN II copies of each message's first and last packet */
	uint32_t sflow_rate; /* one packet in this many; 0 for none */
	bool whole_path;     /* every switch exports, not only the first. It costs a frame a hop */
	double copy_loss;
	uint32_t max_flows;   /* of the meter; 0 for its default */
	uint64_t interval_ns; /* of its records; 0 for a second */
	uint64_t seed;
};

/* Any may be NULL. */
struct taps_observer {
	void (*record)(void *context, const struct flow_record *record);
	void (*tick)(void *context, uint64_t now_ns);                  /* every TAPS_TICK_NS */
	void (*step)(void *context, const struct training_step *step); /* the truth, early */
	void (*message)(void *context, const struct training_message *message); /* likewise */
	/* Each Ethernet frame that reaches the collector, for a capture or a socket. */
	void (*frame)(void *context, const uint8_t *frame, size_t length, uint64_t at_ns);
	void *context;
};

#define TAPS_TICK_NS (20 * NS_PER_MS)

struct taps;

/* Makes the model too. The topology needs addresses and must outlive it. NULL when out of memory.
 */
struct taps *taps_new(const struct topology *topology, const struct training_settings *model,
                      const struct taps_settings *settings, struct taps_observer observer);
/* Accepts NULL. */
void taps_free(struct taps *taps);

/* For adding jobs and defects, and for the truth. Run it only through taps_run_until(). */
struct training *taps_training(struct taps *taps);

/* Time advances by whole milliseconds. Returns 0 or -ENOMEM. */
int taps_run_until(struct taps *taps, uint64_t until_ns);
/* Ends every flow's interval now. */
void taps_flush(struct taps *taps);
