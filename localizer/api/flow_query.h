/* The parameters of GET /api/v1/flows. */
#pragma once

#include "localizer/api/exchange.h"
#include "localizer/report/flow_report.h"

#define FLOW_QUERY_PARAMETERS \
	"src", "dst", "address", "nic", "host", "switch", "port", "qp", "source", "sort"

/* All but the window. A parameter that is invalid fails the exchange. */
struct flow_query flow_query_read(struct exchange *exchange, const struct topology *topology);
