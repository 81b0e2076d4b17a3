/*
 * One end of the trunk between a probe server and the localizer, over a carrier that may lose,
 * repeat, reorder or delay, and that keeps what earlier runs sent. It admits each parcel at most
 * once, in order, and only if it is provably fresh.
 *
 * The two ends share no clock. Each parcel returns the latest time that its sender has read in one
 * of ours, with its own time of reading it. It cannot have read that before we wrote it, which
 * bounds the offset between the clocks, and so the age of whatever it sends.
 */
#pragma once

#include "common/model/batch.h"
#include "common/model/plane.h"

#define TRUNK_LATE_NS NS_PER_S
/* Flow records are no evidence against a link, and wait behind a slower thread. */
#define TRUNK_FLOWS_LATE_NS (30 * NS_PER_S)
#define TRUNK_HEARTBEAT_NS (50 * NS_PER_MS)

enum channel {
	CHANNEL_MAIN,  /* evidence one way, orders the other */
	CHANNEL_FLOWS, /* apart, so that flow records crowd out no evidence */
	CHANNELS,
};

/* A reading of one end's clock, and what the other end's clock showed when it arrived. */
struct echo {
	uint64_t run, sent_ns, heard_ns;
};

struct envelope {
	uint32_t magic;
	uint8_t version;
	uint8_t channel;
	uint8_t unused[2];
	uint64_t fleet; /* a fingerprint of the topology and of who sits where */
	uint64_t run;   /* tells one run of the sender from the next; never 0 */
	uint64_t sequence, sent_ns;
	struct echo echo;
};

/* A heartbeat ends with its envelope. */
struct parcel {
	struct envelope envelope;
	struct batch batch;
};

enum admission {
	PARCEL_ADMITTED,
	PARCEL_LATE,     /* or of an age that is not known yet */
	PARCEL_REPEATED, /* or overtaken by a later one */
	PARCEL_RIVAL,    /* fresh, but another run holds the trunk until it falls silent */
	PARCEL_FOREIGN,  /* of another release, topology or list of servers */
	PARCEL_MALFORMED,
	ADMISSIONS,
};

struct trunk {
	const struct topology *topology;
	uint64_t fleet, run;
	uint64_t next_out[CHANNELS], wrapped_ns;
	struct echo echo;

	uint64_t peer; /* its run, or 0 */
	uint64_t next_in[CHANNELS];
	int64_t offset_ns; /* added to its times, this gives ours or a little earlier */
	uint64_t measured_ns, admitted_ns;
	bool lagging;
	uint64_t missing; /* parcels that never came, or only after later ones */
};

/* `fleet` holds the planes of all servers. The run must differ from every earlier one. */
void trunk_init(struct trunk *trunk, const struct topology *topology, const struct plane *fleet,
                unsigned n_fleet, uint64_t run);

/* Returns the parcel's length. With NULL for the batch it is a heartbeat. */
size_t trunk_wrap(struct trunk *trunk, enum channel channel, const struct batch *batch,
                  struct parcel *parcel, uint64_t now_ns);

static inline bool trunk_needs_heartbeat(const struct trunk *trunk, uint64_t now_ns)
{
	return now_ns >= trunk->wrapped_ns + TRUNK_HEARTBEAT_NS;
}

/*
 * Takes any bytes. If it admits them, the batch has passed batch_check(), and its times and the
 * envelope's sent_ns are now on our clock.
 */
enum admission trunk_admit(struct trunk *trunk, enum channel channel, struct parcel *parcel,
                           size_t bytes, uint64_t now_ns);

static inline bool parcel_has_batch(size_t bytes)
{
	return bytes > sizeof(struct envelope);
}
