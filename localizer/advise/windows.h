/* When each link will be busy in the next steps, and where flows will collide. */
#pragma once

#include "localizer/advise/outlook.h"

#define WINDOWS_MAX 256
#define WINDOW_STEPS 3 /* of the link's slowest job */

struct link_window {
	uint64_t from_ns, until_ns;
	uint32_t flows; /* 0 in an idle one */
};

/* From now on, one after the other. None if the link has no flow whose timing is known. */
uint32_t windows_predict(const struct outlook *outlook, uint32_t link,
                         struct link_window windows[WINDOWS_MAX]);

struct collision {
	uint32_t link;
	float slowdown; /* of its worst hit flow, beyond what that one's NICs allow */
};

struct collisions {
	struct collision *list; /* the worst first */
	uint32_t count;
	uint32_t taking_turns; /* links that several heavy flows share without harm */
};

/* The caller frees the list. Returns 0 or -ENOMEM. */
int collisions_find(const struct outlook *outlook, struct collisions *collisions);
