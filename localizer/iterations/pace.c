#include "localizer/iterations/pace.h"

const char *pace_state_name(enum pace_state state)
{
	static const char *const names[] = {"unknown", "stepping", "slowed", "stalled", "resting"};

	return names[state];
}

const char *pace_cause_name(enum pace_cause cause)
{
	static const char *const names[] = {"unknown", "network", "compute"};

	return names[cause];
}
