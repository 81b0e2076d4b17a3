/* What a job's pairs are for, by their shape and their timing. */
#pragma once

#include "localizer/jobs/heard.h"

/* Sets the axis of each pair, all of which have been heard, to JOB_DP, JOB_PP or JOB_EP. */
void roles_assign(struct job *job, const struct heard *heard);
