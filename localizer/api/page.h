/* A plain page of the open faults, with no script. */
#pragma once

#include <stdio.h>

#include "localizer/locate/coverage.h"

void page_write(FILE *out, const struct coverage *coverage, const json_t *open_faults);
