/* What the unit tests of the HotSpot reader share. Each is a program of its own. */
#pragma once

#include <stdio.h>
#include <time.h>

#include "scene.h"
#include "unit/unit.h"

#define WHOLE "a.Shop.inner a.Shop.outer a.Shop.main call_stub "
#define REPLACED "a.Shop.main a.Shop.main a.Shop.main call_stub "

/* Next to no time passes but by let_pass(), however busy the machine is. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	static long readings;

	*time = (struct timespec){ .tv_sec = 1000, .tv_nsec = ++readings };
	return 0;
}

static inline struct scene *create(unsigned release)
{
	return scene_create(release, (struct vm_options){ 0 });
}

/* Returns the time from before. */
static inline uint64_t let_pass(struct scene *scene, uint64_t span)
{
	uint64_t before = clock_now(&scene->base.clock);

	scene->base.clock.offset -= (int64_t)span;
	return before;
}

static inline uint64_t promptly(const struct scene *scene)
{
	return clock_now(&scene->base.clock) + SECOND;
}

static inline void count_one(struct scene *scene, uint64_t counter)
{
	scene->image.bytes[counter - IMAGE_START]++;
}

static inline void replace_code(struct image *image)
{
	image_put(image, image->compiled + image->layout.nmethod_id, 8, 4);
	image_add_scopes(image, image->main, image->main);
}

/* From the leaf. Every stack ends at the call stub, since the scene has no native code. */
static inline void assert_stack(struct scene *scene, uint64_t time, const char *expected)
{
	struct resolved_sample sample = scene_resolve(scene, time);
	const struct profile *names = &scene->base.profile;
	char found[KIB] = "", *end = found;

	for (size_t i = sample.depth - 1; i > 1; i--) {
		const struct frame *frame = profile_frame(names, sample.frames[i]);

		end = stpcpy(end, profile_name(names, frame->function));
		end += frame->number ? sprintf(end, ":%u ", frame->number) : sprintf(end, " ");
	}
	assert_string_equal(found, expected);
}

static inline void assert_stack_after(struct scene *scene, uint64_t span, const char *expected)
{
	let_pass(scene, span);
	assert_stack(scene, let_pass(scene, 0), expected);
}
