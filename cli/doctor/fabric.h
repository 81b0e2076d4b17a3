/* Checks of the switches, from what the running collector receives. */
#pragma once

#include "cli/doctor/checkup.h"
#include "common/service/config.h"

/* Listens for so long, and sends nothing. */
void fabric_check(struct checkup *checkup, const struct config *config, unsigned seconds);
