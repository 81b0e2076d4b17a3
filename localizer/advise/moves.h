/* Advice to restart a job elsewhere, where staying would cost it more. */
#pragma once

#include "localizer/advise/review.h"

/* After the remedies, since a job need not flee what a drain will cure. */
void moves_advise(const struct review *review);
