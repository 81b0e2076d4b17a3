/* Checks open faults against the losses that they have since taken for their own. */
#pragma once

#include "localizer/locate/inquiry.h"

/* Audits at most one fault, and revises it if two audits in a row find otherwise. */
void audit_tick(struct inquiry *inquiry, uint64_t now_ns);
