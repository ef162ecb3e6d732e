/* Growable arrays. A zeroed one is empty. Growth moves the items. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

static inline void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = wanted > *capacity * 2 ? wanted : *capacity * 2;
	return alloc_resize(items, *capacity, item_size);
}

#define array_reserve(array, wanted) \
	((array)->items =            \
		 array_grow((array)->items, &(array)->capacity, wanted, sizeof(*(array)->items)))

/* Appends an uninitialised item and returns its address. */
#define array_add(array) \
	(array_reserve(array, (array)->count + 1), &(array)->items[(array)->count++])

/* Appends copies of `number` items. */
#define array_append(array, first, number)                                               \
	(memcpy(array_reserve(array, (array)->count + (number)) + (array)->count, first, \
		(number) * sizeof(*(array)->items)),                                     \
	 (array)->count += (number))

static inline void *array_extend(void *items, size_t *count, size_t *capacity, size_t wanted,
				 size_t item_size)
{
	char *grown = array_grow(items, capacity, wanted, item_size);

	memset(grown + *count * item_size, 0, (wanted - *count) * item_size);
	*count = wanted;
	return grown;
}

/* The address of an item. The array is first extended with zeroed items if it is too short. */
#define array_at(array, index)                                                                   \
	((size_t)(index) < (array)->count                                                        \
		 ? (void)0                                                                       \
		 : (void)((array)->items = array_extend((array)->items, &(array)->count,         \
							&(array)->capacity, (size_t)(index) + 1, \
							sizeof(*(array)->items))),               \
	 &(array)->items[index])

/* Takes out `number` items from `index` on, and keeps the rest in order. */
#define array_remove(array, index, number)                                      \
	((array)->count -= (number),                                            \
	 memmove((array)->items + (index), (array)->items + (index) + (number), \
		 ((array)->count - (index)) * sizeof(*(array)->items)))

#define array_sort(array, compare)                                                                \
	((array)->count ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare) \
			: (void)0)

/* In `for (EACH(item, &array))`, `item` points to each in turn. The array must not grow. */
#define EACH(item, array)                                   \
	__typeof__(*(array)->items) *item = (array)->items; \
	item &&item < (array)->items + (array)->count;      \
	item++

/* The same, but `value` is a copy of each: for an array of pointers or numbers. */
#define EACH_VALUE(value, array)                                                            \
	__typeof__(*(array)->items) *value##_ = (array)->items, value;                      \
	value##_ &&value##_ < (array)->items + (array)->count && (value = *value##_, true); \
	value##_++

/* A binary search: how many indexes below `count` pass `test`. Those that do must come first. */
#define COUNT_LEADING(count, index, test)                         \
	({                                                        \
		size_t low_ = 0, high_ = (count);                 \
                                                                  \
		while (low_ < high_) {                            \
			size_t index = low_ + (high_ - low_) / 2; \
                                                                  \
			if (test)                                 \
				low_ = (index) + 1;               \
			else                                      \
				high_ = (index);                  \
		}                                                 \
		low_;                                             \
	})

#define array_free(array) \
	(free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)
