/* A profile's samples one thread after another, and each thread's in order of time. */
#pragma once

#include "profile/profile.h"

struct ordered_thread {
	const char *name;
	const struct activity_span *spans;
	size_t count;
};

struct thread_order {
	ARRAY(struct ordered_thread) threads; /* the busiest first */
	struct activity_span *spans;
	struct ordered_thread all; /* each stack once, with no times */
};

/* With no recorded activity there are no threads. It says so if some of the order has been lost. */
void thread_order_init(struct thread_order *order, const struct profile *profile);
void thread_order_deinit(struct thread_order *order);
