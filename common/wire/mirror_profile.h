/* What an operator may say about a switch's mirror copies, where the packets do not say it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum mirror_format {
	MIRROR_AUTO, /* profiles only: recognize it from the GRE header */
	MIRROR_ERSPAN1,
	MIRROR_ERSPAN2,
	MIRROR_ERSPAN3,
	MIRROR_GRE,    /* the frame follows GRE directly, as with protocol 0x6558 */
	MIRROR_NVIDIA, /* 22 vendor bytes come first, as with protocol 0x8949 */
	MIRROR_NONE,   /* profiles only: the switch cannot mirror */
};

/* A zeroed profile recognizes everything from the packets. */
struct mirror_profile {
	enum mirror_format format;
	bool egress; /* copies are taken as packets leave */
	bool has_skip;
	uint8_t skip; /* vendor bytes before the frame, in place of the format's own count */
};
