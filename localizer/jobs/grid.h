/*
 * Megatron's two grids over the same ranks: the dense one of tp, cp, dp and pp, and the experts' of
 * expert_tp, ep, what remains of dp, and pp. For a job that has_parallel.
 */
#pragma once

#include "localizer/jobs/job.h"

#define GRID_AXIS(axis) (1u << (axis))

enum grid_kind {
	GRID_DENSE,
	GRID_EXPERT,
};

struct grid {
	enum job_axis order[JOB_AXES];
	uint32_t sizes[JOB_AXES], strides[JOB_AXES];
};

struct grid grid_of(const struct job *job, enum grid_kind kind);

static inline uint32_t grid_coordinate(const struct grid *grid, uint32_t rank, enum job_axis axis)
{
	return rank / grid->strides[axis] % grid->sizes[axis];
}

/* A group is the ranks that differ only along some axes, given as GRID_AXIS() bits. */
uint32_t grid_group_size(const struct grid *grid, unsigned axes);
/* Member i of the group of a rank. Members ascend. */
uint32_t grid_group_member(const struct grid *grid, unsigned axes, uint32_t rank, uint32_t i);
