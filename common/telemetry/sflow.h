/* sFlow version 5, which needs no state. */
#pragma once

#include "common/telemetry/sequences.h"

/* As telemetry_read(). cut says that the capture lacks the datagram's end. */
bool sflow_read(const struct telemetry_sink *sink, struct telemetry_losses *losses,
                struct sequences *sequences, const struct telemetry_arrival *arrival,
                struct cursor datagram, bool cut);
