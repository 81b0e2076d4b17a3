/* Order statistics and periods of plain series of numbers. */
#pragma once

#include <stddef.h>

void rhythm_sort(double *values, size_t count);
/* Of sorted values, by nearest rank; 0 if there are none. */
double rhythm_quantile(const double *sorted, size_t count, double share);
/* Sorts them. Of an even number it gives the lower. */
double rhythm_median(double *values, size_t count);

#define RHYTHM_VALUES_MAX 4096

struct rhythm {
	double period;   /* in values; 0 if there is none */
	double strength; /* the correlation at that distance */
};

/* Finds a period that fits in three times or more. It takes the mean from the values. */
struct rhythm rhythm_find(double *values, size_t count);
