#include "localizer/locate/fault.h"

const char *fault_kind_name(enum fault_kind kind)
{
	static const char *const names[FAULT_KINDS] = {
		[KIND_BLACKHOLE] = "blackhole",
		[KIND_LOSS] = "loss",
		[KIND_UNREACHABLE] = "unreachable",
		[KIND_MTU] = "mtu",
		[KIND_DOWN] = "down",
		[KIND_FLAP] = "flap",
		[KIND_CORRUPTION] = "corruption",
		[KIND_LATENCY] = "latency",
		[KIND_LOOP] = "loop",
		[KIND_MISCABLED] = "miscabled",
		[KIND_CONGESTION] = "congestion",
		[KIND_PFC_STORM] = "pfc-storm",
		[KIND_TELEMETRY] = "telemetry",
		[KIND_OVERLAY] = "overlay",
	};

	return names[kind];
}
