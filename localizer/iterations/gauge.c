#include "localizer/iterations/gauge.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/sets.h"

/* A collective's transfers end this close together. */
#define TOGETHER_NS (20 * NS_PER_US)
#define TOGETHER_SHARE 0.02
/* A straggler computes longer than its peers by both of these. */
#define LATE_RATIO 1.1
#define LATE_NS (200 * NS_PER_US)
#define TAIL_PARTS 500

/* A transfer at one of its NICs. */
struct touch {
	uint64_t at_ns;
	uint32_t index;
};

struct turnaround {
	uint32_t peers, nic;
	/* Since its host's last rail had its input, and since the first. The truth lies between. */
	uint64_t least_ns, most_ns;
};

struct scratch {
	struct touch *touches; /* by NIC, then by their end */
	struct touch *pooled;  /* the same by host */
	size_t *first_touch;   /* by NIC */
	uint32_t *collectives; /* sets of transfers */
	uint64_t *joined_ns;   /* by collective: when its last member began */
	uint32_t *peers;       /* sets of NICs */
	struct turnaround *turnarounds;
};

static int by_time(const void *a, const void *b)
{
	const struct touch *left = a, *right = b;

	return (left->at_ns > right->at_ns) - (left->at_ns < right->at_ns);
}

uint64_t gauge_find_end(const struct transfers *all, const struct cadence *cadence,
                        struct lull lull)
{
	struct touch *starts = malloc((all->count + 1) * sizeof(*starts));
	uint64_t busy_ns = lull.from_ns, end_ns = lull.from_ns, longest_ns = 0;
	size_t count = 0;

	if (!starts)
		return 0;
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i].end_ns > lull.from_ns && all->items[i].start_ns < lull.until_ns &&
		    transfer_closes(&all->items[i], cadence->message_bytes))
			starts[count++] = (struct touch){all->items[i].start_ns, i};
	qsort(starts, count, sizeof(*starts), by_time);
	starts[count].at_ns = lull.until_ns;
	for (size_t i = 0; i <= count; i++) {
		if (elapsed_ns(starts[i].at_ns, busy_ns) > longest_ns) {
			longest_ns = starts[i].at_ns - busy_ns;
			end_ns = busy_ns;
		}
		if (i < count)
			busy_ns = MAX_OF(busy_ns, all->items[starts[i].index].end_ns);
	}
	free(starts);
	return end_ns;
}

static void add_up(struct gauging *gauging)
{
	struct step *step = &gauging->step;
	uint64_t packets = 0, marks = 0;

	gauging->first_packet_ns = UINT64_MAX;
	for (size_t i = 0; i < gauging->count; i++) {
		const struct transfer *transfer = &gauging->transfers[i];

		if (transfer->to == NONE) {
			step->outside_bytes += (uint64_t)transfer->bytes;
			continue;
		}
		step->bytes += (uint64_t)transfer->bytes;
		packets += transfer->packets;
		marks += transfer->ecn_marks;
		gauging->first_packet_ns = MIN_OF(gauging->first_packet_ns, transfer->start_ns);
	}
	step->packets = packets / (packets / UINT32_MAX + 1);
	step->ecn_marks = marks / (packets / UINT32_MAX + 1);
}

static void list_touches(const struct gauging *gauging, struct scratch *scratch)
{
	const struct transfer *all = gauging->transfers;
	size_t *first = scratch->first_touch;

	for (size_t i = 0; i < gauging->count; i++) {
		if (all[i].to == NONE)
			continue;
		first[all[i].from]++;
		first[all[i].to]++;
	}
	for (uint32_t nic = 0; nic < gauging->job->n_nics; nic++)
		first[nic + 1] += first[nic];
	for (size_t i = gauging->count; i--;) {
		if (all[i].to == NONE)
			continue;
		scratch->touches[--first[all[i].from]] = (struct touch){all[i].end_ns, i};
		scratch->touches[--first[all[i].to]] = (struct touch){all[i].end_ns, i};
	}
	for (uint32_t nic = 0; nic < gauging->job->n_nics; nic++)
		qsort(scratch->touches + first[nic], first[nic + 1] - first[nic],
		      sizeof(struct touch), by_time);
}

static bool end_together(const struct transfer *earlier, const struct transfer *later)
{
	uint64_t shared_ns =
		elapsed_ns(earlier->end_ns, MAX_OF(earlier->start_ns, later->start_ns));

	return shared_ns && !((earlier->traits | later->traits) & TRAIT_RETRIED) &&
	       transfer_sizes_match(earlier->message_bytes, later->message_bytes) &&
	       (double)(later->end_ns - earlier->end_ns) <=
	               TOGETHER_NS + TOGETHER_SHARE * (double)shared_ns;
}

static void join_neighbours(const struct gauging *gauging, struct scratch *scratch,
                            const struct touch *touches, size_t first, size_t end)
{
	for (size_t i = first + 1; i < end; i++)
		if (end_together(&gauging->transfers[touches[i - 1].index],
		                 &gauging->transfers[touches[i].index]))
			sets_join(scratch->collectives, touches[i - 1].index, touches[i].index);
}

/* A host's NICs are adjacent among the job's. */
static uint32_t end_of_host(const struct job *job, uint32_t first)
{
	uint32_t end = first;

	while (end < job->n_nics && job->nic_hosts[end] == job->nic_hosts[first])
		end++;
	return end;
}

/*
 * Until a ring's last member joins, the others only wait, and that is not the network's time.
 * A ring may enter a host by one NIC and leave it by another.
 */
static void find_collectives(const struct gauging *gauging, struct scratch *scratch)
{
	const struct transfer *all = gauging->transfers;
	const struct job *job = gauging->job;
	const size_t *first = scratch->first_touch;

	sets_init(scratch->collectives, gauging->count);
	for (uint32_t nic = 0; nic < job->n_nics; nic++)
		join_neighbours(gauging, scratch, scratch->touches, first[nic], first[nic + 1]);
	memcpy(scratch->pooled, scratch->touches, first[job->n_nics] * sizeof(struct touch));
	for (uint32_t nic = 0, end; nic < job->n_nics; nic = end) {
		end = end_of_host(job, nic);
		qsort(scratch->pooled + first[nic], first[end] - first[nic], sizeof(struct touch),
		      by_time);
		join_neighbours(gauging, scratch, scratch->pooled, first[nic], first[end]);
	}
	for (size_t i = 0; i < gauging->count; i++) {
		uint64_t *joined_ns = &scratch->joined_ns[sets_find(scratch->collectives, i)];

		*joined_ns = MAX_OF(*joined_ns, MAX_OF(all[i].start_ns, gauging->from_ns));
	}
}

/* The union of spans that are added in falling order of their ends. */
struct cover {
	uint64_t from_ns, total_ns;
};

static void cover(struct cover *cover, uint64_t start_ns, uint64_t end_ns)
{
	cover->total_ns += elapsed_ns(MIN_OF(end_ns, cover->from_ns), start_ns);
	cover->from_ns = MIN_OF(cover->from_ns, start_ns);
}

static void time_nic(struct gauging *gauging, struct scratch *scratch, uint32_t nic)
{
	struct cover busy = {.from_ns = UINT64_MAX}, closing = busy;
	struct step *step = &gauging->step;
	double bytes = 0;

	for (size_t i = scratch->first_touch[nic + 1]; i-- > scratch->first_touch[nic];) {
		uint32_t index = scratch->touches[i].index;
		const struct transfer *transfer = &gauging->transfers[index];
		uint64_t start_ns = scratch->joined_ns[sets_find(scratch->collectives, index)];

		cover(&busy, start_ns, transfer->end_ns);
		if (transfer->from != nic ||
		    !transfer_closes(transfer, gauging->cadence->message_bytes))
			continue;
		cover(&closing, start_ns, transfer->end_ns);
		bytes += transfer->bytes;
	}
	step->exposed_ns = MAX_OF(step->exposed_ns, busy.total_ns);
	if (!closing.total_ns || bytes <= 0)
		return;

	double rate = bytes * NS_PER_S / (double)closing.total_ns;

	step->bus_bytes_per_s =
		step->bus_bytes_per_s > 0 ? fmin(step->bus_bytes_per_s, rate) : rate;
}

/* As when tied embeddings are reduced: it follows the step before with no compute between. */
static bool is_tail(const struct gauging *gauging, const struct transfer *transfer)
{
	return transfer->start_ns < gauging->from_ns + gauging->step.duration_ns / TAIL_PARTS;
}

/* Or UINT64_MAX. */
static uint64_t first_sent(const struct gauging *gauging, const struct scratch *scratch,
                           uint32_t nic)
{
	uint64_t first_ns = UINT64_MAX;

	for (size_t i = scratch->first_touch[nic]; i < scratch->first_touch[nic + 1]; i++) {
		const struct transfer *transfer = &gauging->transfers[scratch->touches[i].index];

		if (transfer->from == nic && !is_tail(gauging, transfer))
			first_ns = MIN_OF(first_ns, transfer->start_ns);
	}
	return first_ns;
}

/* When a stage had the input for its first answer: the first that came, unless it needed all. */
static uint64_t input_arrived(const struct gauging *gauging, const struct scratch *scratch,
                              uint32_t nic)
{
	uint64_t sent_ns = first_sent(gauging, scratch, nic), first_ns = UINT64_MAX, last_ns = 0;

	for (size_t i = scratch->first_touch[nic]; i < scratch->first_touch[nic + 1]; i++) {
		const struct transfer *transfer = &gauging->transfers[scratch->touches[i].index];

		if (transfer->to != nic || !(transfer->traits & TRAIT_PIPELINE) ||
		    is_tail(gauging, transfer))
			continue;
		first_ns = MIN_OF(first_ns, transfer->end_ns);
		last_ns = transfer->end_ns;
	}
	if (first_ns > sent_ns)
		return gauging->from_ns;
	return MAX_OF(last_ns <= sent_ns ? last_ns : first_ns, gauging->from_ns);
}

static int by_peers_and_time(const void *a, const void *b)
{
	const struct turnaround *left = a, *right = b;

	if (left->peers != right->peers)
		return left->peers < right->peers ? -1 : 1;
	return (left->most_ns > right->most_ns) - (left->most_ns < right->most_ns);
}

/* A GPU may wait for the slowest of its host's rails, and a NIC may send for the quickest. */
static size_t list_turnarounds(const struct gauging *gauging, struct scratch *scratch)
{
	const struct job *job = gauging->job;
	size_t count = 0;

	for (uint32_t first = 0, end = 0; first < job->n_nics; first = end) {
		uint64_t input_ns = 0, earliest_ns = UINT64_MAX;

		end = end_of_host(job, first);
		for (uint32_t nic = first; nic < end; nic++) {
			uint64_t arrived_ns = input_arrived(gauging, scratch, nic);

			input_ns = MAX_OF(input_ns, arrived_ns);
			earliest_ns = MIN_OF(earliest_ns, arrived_ns);
		}
		for (uint32_t nic = first; nic < end; nic++) {
			uint64_t sent_ns = first_sent(gauging, scratch, nic);

			if (sent_ns != UINT64_MAX && sent_ns > earliest_ns)
				scratch->turnarounds[count++] = (struct turnaround){
					sets_find(scratch->peers, nic), nic,
					elapsed_ns(sent_ns, input_ns), sent_ns - earliest_ns};
		}
	}
	qsort(scratch->turnarounds, count, sizeof(*scratch->turnarounds), by_peers_and_time);
	return count;
}

static void compare_peers(struct gauging *gauging, const struct turnaround *peers, size_t count)
{
	uint64_t usual_ns = peers[(count - 1) / 2].most_ns;

	for (const struct turnaround *peer = peers; peer < peers + count; peer++) {
		double ratio = (double)peer->least_ns / (double)usual_ns;

		if (ratio < LATE_RATIO || peer->least_ns < usual_ns + LATE_NS)
			continue;
		gauging->late_ns[peer->nic] = peer->least_ns - usual_ns;
		gauging->step.lateness_ns =
			MAX_OF(gauging->step.lateness_ns, peer->least_ns - usual_ns);
		gauging->step.slowness = fmax(gauging->step.slowness, ratio);
	}
}

/*
 * NICs that reduce together do the same work. Their time from having their input to their first
 * packet is compute alone, so no slow link can make a straggler.
 */
static void find_stragglers(struct gauging *gauging, struct scratch *scratch)
{
	sets_init(scratch->peers, gauging->job->n_nics);
	for (size_t i = 0; i < gauging->count; i++) {
		const struct transfer *transfer = &gauging->transfers[i];

		if (transfer_closes(transfer, gauging->cadence->message_bytes) &&
		    !(transfer->traits & TRAIT_PIPELINE))
			sets_join(scratch->peers, transfer->from, transfer->to);
	}

	const struct turnaround *all = scratch->turnarounds;
	size_t count = list_turnarounds(gauging, scratch);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && all[end].peers == all[first].peers)
			end++;
		compare_peers(gauging, all + first, end - first);
	}
}

int gauge_step(struct gauging *gauging)
{
	size_t count = gauging->count + 1, n_nics = gauging->job->n_nics + 1;
	struct scratch scratch = {.touches = calloc(2 * count, sizeof(*scratch.touches)),
	                          .pooled = calloc(2 * count, sizeof(*scratch.pooled)),
	                          .first_touch = calloc(n_nics, sizeof(*scratch.first_touch)),
	                          .collectives = calloc(count, sizeof(*scratch.collectives)),
	                          .joined_ns = calloc(count, sizeof(*scratch.joined_ns)),
	                          .peers = calloc(n_nics, sizeof(*scratch.peers)),
	                          .turnarounds = calloc(n_nics, sizeof(*scratch.turnarounds))};
	bool has_memory = scratch.touches && scratch.pooled && scratch.first_touch &&
	                  scratch.collectives && scratch.joined_ns && scratch.peers &&
	                  scratch.turnarounds;

	if (has_memory) {
		add_up(gauging);
		list_touches(gauging, &scratch);
		find_collectives(gauging, &scratch);
		for (uint32_t nic = 0; nic < gauging->job->n_nics; nic++) {
			gauging->late_ns[nic] = 0;
			time_nic(gauging, &scratch, nic);
		}
		find_stragglers(gauging, &scratch);
	}
	free(scratch.touches);
	free(scratch.pooled);
	free(scratch.first_touch);
	free(scratch.collectives);
	free(scratch.joined_ns);
	free(scratch.peers);
	free(scratch.turnarounds);
	return has_memory ? 0 : -ENOMEM;
}
