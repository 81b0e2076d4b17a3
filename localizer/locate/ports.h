/* Faults of one cable that its ports' counters show by themselves: down, flapping or decaying. */
#pragma once

#include "localizer/locate/fault.h"
#include "localizer/locate/signs.h"

/* Each of these takes either link of the cable. */

/* Whether the latest word from its ports is that it is down, and no operator has shut it. */
bool ports_are_down(const struct signs *signs, uint32_t link, uint64_t now_ns);
/* Of one that is down: when that was first reported. */
uint64_t ports_down_since_ns(const struct signs *signs, uint32_t link);
/* Whether both have been silent for SIGNS_LAPSE_NS. */
bool ports_have_lapsed(const struct signs *signs, uint32_t link, uint64_t now_ns);

/* Whether this direction keeps damaging frames, and not just once or for another link. */
bool ports_are_decaying(const struct signs *signs, uint32_t link, uint64_t now_ns);

enum port_finding {
	PORTS_SOUND,
	PORTS_UNKNOWN,
	PORTS_FAULTY,
};

/* Fills in *fault for PORTS_FAULTY. */
enum port_finding ports_judge(const struct signs *signs, uint32_t link, struct fault *fault,
                              uint64_t now_ns);
