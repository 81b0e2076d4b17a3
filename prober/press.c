#include "prober/press.h"

#include <errno.h>
#include <stdlib.h>

int press_init(struct press *press, const struct topology *topology, const struct plane *plane,
               uint32_t id_step)
{
	press->plane = plane;
	press->id_step = id_step;
	press->own_address = topology->nics[plane->prober_nic].address;
	press->switch_addresses = calloc(topology->n_switches, sizeof(uint32_t));
	if (!press->switch_addresses)
		return -ENOMEM;
	for (uint32_t id = 0; id < topology->n_switches; id++)
		press->switch_addresses[id] = topology->nodes[id].address;
	return 0;
}

void press_fini(struct press *press)
{
	free(press->switch_addresses);
}

static inline struct probe_template template_of_shape(const struct press *press, enum shape shape)
{
	return (struct probe_template){
		.source = shape >= SHAPE_BOUNCE ? press->plane->bounce_source : press->own_address,
		.destination_port = press->plane->target_port,
		.n_tunnels = (shape != SHAPE_DIRECT) +
	                     (shape == SHAPE_CROSSING || shape == SHAPE_DOUBLE_BOUNCE)};
}

static inline __attribute__((always_inline)) struct probe_template
template_of(const struct press *press, enum shape shape, const struct course *course)
{
	struct probe_template template = template_of_shape(press, shape);

	template.destination = course->destination;
	template.source_port = course->key.port;
	template.tunnel_source = press->plane->first_source;
	template.source_offset = course->key.source;
	if (template.n_tunnels > 0)
		template.tunnel_ends[0] = press->switch_addresses[course->key.via[0]];
	if (template.n_tunnels > 1)
		template.tunnel_ends[1] = press->switch_addresses[course->key.via[1]];
	return template;
}

void press_set_addresses(struct press *press, const struct mac *own, const struct mac *gateway)
{
	packet_write_ethernet(press->ethernet, gateway, own, packet_ether_type(press->own_address));
	if (press->plane->ipv6)
		return;
	for (enum shape shape = 0; shape < SHAPES; shape++) {
		struct probe_template template = template_of_shape(press, shape);

		for (unsigned i = 0; i < press->plane->n_dscps * PROBE_PATTERNS; i++) {
			uint8_t dscp = press->plane->dscps[i / PROBE_PATTERNS];

			stencil_cut(&press->stencils[shape][dscp][i % PROBE_PATTERNS],
			            press->ethernet, &template, dscp, i % PROBE_PATTERNS);
		}
	}
}

/* Writes every probe at its smallest, up to the first of another shape. Returns how many. */
static inline __attribute__((always_inline)) unsigned
write_run(const struct press *press, enum shape shape, const struct choice *choices, unsigned count,
          uint32_t first_id, uint8_t *const frames[], uint16_t lengths[])
{
	size_t i = 0;

	do {
		const struct choice *choice = &choices[i];
		struct probe_template template = template_of(press, shape, &choice->course);
		const struct stencil *stencil =
			&press->stencils[shape][choice->variant.dscp][choice->variant.pattern];

		lengths[i] =
			stencil_write(frames[i], stencil, &template, first_id + i * press->id_step);
	} while (++i < count && shape_of(&choices[i].course.key) == shape);
	return i;
}

/* Each shape gets code of its own. */
static unsigned write_smallest(const struct press *press, const struct choice *choices,
                               unsigned count, uint32_t first_id, uint8_t *const frames[],
                               uint16_t lengths[])
{
	switch (shape_of(&choices->course.key)) {
	case SHAPE_DIRECT:
		return write_run(press, SHAPE_DIRECT, choices, count, first_id, frames, lengths);
	case SHAPE_EAST_WEST:
		return write_run(press, SHAPE_EAST_WEST, choices, count, first_id, frames, lengths);
	case SHAPE_CROSSING:
		return write_run(press, SHAPE_CROSSING, choices, count, first_id, frames, lengths);
	case SHAPE_BOUNCE:
		return write_run(press, SHAPE_BOUNCE, choices, count, first_id, frames, lengths);
	default:
		return write_run(press, SHAPE_DOUBLE_BOUNCE, choices, count, first_id, frames,
		                 lengths);
	}
}

static uint16_t write_whole(const struct press *press, const struct choice *choice, uint32_t id,
                            uint8_t *frame)
{
	const struct course *course = &choice->course;
	struct probe_template template = template_of(press, shape_of(&course->key), course);

	return probe_write(frame, press->ethernet, &template, choice->variant, id);
}

/* The few larger probes are written over again, which is cheaper than a branch on each size. */
void press_write(const struct press *press, const struct choice *choices, unsigned count,
                 uint32_t first_id, uint8_t *const frames[], uint16_t lengths[])
{
	uint64_t larger = 0;

	if (press->plane->ipv6) {
		for (unsigned i = 0; i < count; i++)
			lengths[i] = write_whole(press, &choices[i], first_id + i * press->id_step,
			                         frames[i]);
		return;
	}
	for (unsigned i = 0; i < count;)
		i += write_smallest(press, choices + i, count - i, first_id + i * press->id_step,
		                    frames + i, lengths + i);
	for (unsigned i = count; i-- > 0;)
		larger = 2 * larger + (choices[i].variant.ip_bytes != 0);
	for (; larger; larger &= larger - 1) {
		unsigned i = __builtin_ctzll(larger);

		lengths[i] =
			write_whole(press, &choices[i], first_id + i * press->id_step, frames[i]);
	}
}
