#include "localizer/jobs/grid.h"

#include <string.h>

struct grid grid_of(const struct job *job, enum grid_kind kind)
{
	struct grid grid;
	uint32_t stride = 1;

	memcpy(grid.order, job->style.order, sizeof(grid.order));
	memcpy(grid.sizes, job->sizes, sizeof(grid.sizes));
	if (kind == GRID_DENSE) {
		grid.sizes[JOB_EP] = 1;
	} else {
		grid.sizes[JOB_TP] = job->style.expert_tp;
		grid.sizes[JOB_CP] = 1;
		grid.sizes[JOB_DP] = job->n_ranks / job->style.expert_tp / job->sizes[JOB_EP] /
		                     job->sizes[JOB_PP];
	}
	for (unsigned i = 0; i < JOB_AXES; i++) {
		grid.strides[grid.order[i]] = stride;
		stride *= grid.sizes[grid.order[i]];
	}
	return grid;
}

uint32_t grid_group_size(const struct grid *grid, unsigned axes)
{
	uint32_t size = 1;

	for (enum job_axis axis = 0; axis < JOB_AXES; axis++)
		if (axes & GRID_AXIS(axis))
			size *= grid->sizes[axis];
	return size;
}

uint32_t grid_group_member(const struct grid *grid, unsigned axes, uint32_t rank, uint32_t i)
{
	for (unsigned place = 0; place < JOB_AXES; place++) {
		enum job_axis axis = grid->order[place];

		if (axes & GRID_AXIS(axis)) {
			rank -= grid_coordinate(grid, rank, axis) * grid->strides[axis];
			rank += i % grid->sizes[axis] * grid->strides[axis];
			i /= grid->sizes[axis];
		}
	}
	return rank;
}
