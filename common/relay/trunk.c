#include "common/relay/trunk.h"

#include "common/base/random.h"
#include "common/relay/retime.h"

#define PARCEL_MAGIC 0x464c4e50
#define PARCEL_VERSION 1
/* Two monotonic clocks are taken to drift apart by at most one part in this many. */
#define DRIFT_PARTS 1000
/* A century and a half. Below it, no sum of two times overflows. */
#define TIME_MAX_NS (UINT64_C(1) << 62)

void trunk_init(struct trunk *trunk, const struct topology *topology, const struct plane *fleet,
                unsigned n_fleet, uint64_t run)
{
	*trunk = (struct trunk){.topology = topology,
	                        .fleet = topology->fingerprint + BATCH_VERSION,
	                        .run = run ? run : 1};
	for (const struct plane *plane = fleet; plane < fleet + n_fleet; plane++)
		trunk->fleet = random_mix(
			trunk->fleet ^ ((uint64_t)plane->prober_nic << 32 | plane->collector_nic));
}

size_t trunk_wrap(struct trunk *trunk, enum channel channel, const struct batch *batch,
                  struct parcel *parcel, uint64_t now_ns)
{
	size_t bytes = batch ? batch_bytes(batch) : 0;

	parcel->envelope = (struct envelope){.magic = PARCEL_MAGIC,
	                                     .version = PARCEL_VERSION,
	                                     .channel = channel,
	                                     .fleet = trunk->fleet,
	                                     .run = trunk->run,
	                                     .sequence = trunk->next_out[channel]++,
	                                     .sent_ns = now_ns,
	                                     .echo = trunk->echo};
	if (batch)
		memcpy(&parcel->batch, batch, bytes);
	if (channel == CHANNEL_MAIN)
		trunk->wrapped_ns = now_ns;
	return sizeof(parcel->envelope) + bytes;
}

static enum admission inspect(const struct trunk *trunk, enum channel channel,
                              const struct parcel *parcel, size_t bytes)
{
	const struct envelope *envelope = &parcel->envelope;

	if (bytes < sizeof(*envelope) || envelope->magic != PARCEL_MAGIC)
		return PARCEL_MALFORMED;
	if (envelope->version != PARCEL_VERSION || envelope->fleet != trunk->fleet)
		return PARCEL_FOREIGN;
	if (envelope->channel != channel || !envelope->run ||
	    (envelope->sent_ns | envelope->echo.sent_ns | envelope->echo.heard_ns) >= TIME_MAX_NS ||
	    (parcel_has_batch(bytes) &&
	     batch_check(&parcel->batch, bytes - sizeof(*envelope), trunk->topology)))
		return PARCEL_MALFORMED;
	return PARCEL_ADMITTED;
}

/* What a bound on the offset that held at one time still proves now. */
static int64_t after_drift(int64_t offset_ns, uint64_t then_ns, uint64_t now_ns)
{
	return offset_ns - (int64_t)(elapsed_ns(now_ns, then_ns) / DRIFT_PARTS);
}

static int64_t offset_by_echo(const struct echo *echo, uint64_t now_ns)
{
	return after_drift((int64_t)echo->sent_ns - (int64_t)echo->heard_ns, echo->sent_ns, now_ns);
}

/* The offset at which the parcel would have taken no time at all. */
static int64_t offset_limit(const struct envelope *envelope, uint64_t now_ns)
{
	return (int64_t)now_ns - (int64_t)envelope->sent_ns;
}

static void measure(struct trunk *trunk, const struct envelope *envelope, uint64_t now_ns)
{
	int64_t offset_ns = after_drift(trunk->offset_ns, trunk->measured_ns, now_ns);

	if (envelope->echo.run == trunk->run)
		offset_ns = MAX_OF(offset_ns, offset_by_echo(&envelope->echo, now_ns));
	trunk->offset_ns = MIN_OF(offset_ns, offset_limit(envelope, now_ns));
	trunk->measured_ns = now_ns;
}

static bool is_held(const struct trunk *trunk, uint64_t now_ns)
{
	return trunk->peer && now_ns < trunk->admitted_ns + TRUNK_LATE_NS;
}

/* The trunk changes hands only after a silence so long that no parcel from before it is fresh. */
static enum admission meet(struct trunk *trunk, const struct envelope *envelope, uint64_t now_ns)
{
	int64_t offset_ns = offset_by_echo(&envelope->echo, now_ns);

	if (envelope->channel != CHANNEL_MAIN || envelope->echo.run != trunk->run ||
	    offset_limit(envelope, now_ns) >= offset_ns + (int64_t)TRUNK_LATE_NS)
		return PARCEL_LATE;
	if (is_held(trunk, now_ns))
		return PARCEL_RIVAL;
	trunk->peer = envelope->run;
	trunk->offset_ns = offset_ns;
	trunk->measured_ns = now_ns;
	trunk->lagging = false;
	trunk->next_in[CHANNEL_MAIN] = envelope->sequence;
	trunk->next_in[CHANNEL_FLOWS] = 0;
	return PARCEL_ADMITTED;
}

/* A trunk that lags must catch up well, or every other parcel would leave a gap. */
static enum admission follow(struct trunk *trunk, const struct envelope *envelope, uint64_t now_ns)
{
	uint64_t *next = &trunk->next_in[envelope->channel];

	if (envelope->sequence < *next)
		return PARCEL_REPEATED;
	trunk->missing += *next ? envelope->sequence - *next : 0;
	*next = envelope->sequence + 1;
	measure(trunk, envelope, now_ns);

	uint64_t age_ns = (uint64_t)offset_limit(envelope, now_ns) - (uint64_t)trunk->offset_ns;

	if (envelope->channel == CHANNEL_FLOWS)
		return age_ns < TRUNK_FLOWS_LATE_NS ? PARCEL_ADMITTED : PARCEL_LATE;
	trunk->lagging = age_ns >= (trunk->lagging ? TRUNK_LATE_NS / 2 : TRUNK_LATE_NS);
	if (trunk->lagging)
		return PARCEL_LATE;
	trunk->admitted_ns = now_ns;
	return PARCEL_ADMITTED;
}

enum admission trunk_admit(struct trunk *trunk, enum channel channel, struct parcel *parcel,
                           size_t bytes, uint64_t now_ns)
{
	struct envelope *envelope = &parcel->envelope;
	enum admission admission = inspect(trunk, channel, parcel, bytes);

	if (admission)
		return admission;
	if (envelope->run != trunk->peer)
		admission = meet(trunk, envelope, now_ns);
	if (!admission)
		admission = follow(trunk, envelope, now_ns);
	/* Whoever calls on a free trunk gets an echo, with which it can prove that it is fresh. */
	if (channel == CHANNEL_MAIN && (!admission || !is_held(trunk, now_ns)))
		trunk->echo = (struct echo){envelope->run, envelope->sent_ns, now_ns};
	if (admission)
		return admission;
	envelope->sent_ns = retime(envelope->sent_ns, trunk->offset_ns);
	if (parcel_has_batch(bytes))
		retime_batch(&parcel->batch, trunk->offset_ns);
	return PARCEL_ADMITTED;
}
