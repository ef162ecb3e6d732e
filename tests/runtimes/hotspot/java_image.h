/* One thread of the made-up JVM of image.h, with the classes of its locks and continuations. */
#pragma once

#include "image.h"

struct java_method {
	uint64_t address, bytecodes;
};

/* The thread waits for both a monitor and a ReentrantLock, and owns both. */
struct java_image {
	uint64_t loader; /* it has the address of its newest class */
	uint64_t thread, thread_object;
	uint64_t monitor, sync;
	struct java_method park, enter;
};

/* Its fields are words, from the third of an object. It extends the class that was added last. */
static inline uint64_t java_add_class(struct java_image *java, struct image *image,
				      const char *name, const char *const *fields)
{
	uint64_t constants[8] = { 0 }, count = 0, older;
	/* After their lengths. A stream then has two counts, and adds one to every number. */
	uint8_t stream[32] = { [5] = 1 };
	uint16_t array[32] = { 0 };

	for (; fields[count]; count++) {
		uint8_t offset = (uint8_t)((2 + count) * WORD_SIZE);

		constants[2 + count] = image_add_symbol(image, fields[count]);
		memcpy(stream + 6 + 5 * count,
		       (uint8_t[]){ (uint8_t)(count + 1), 1, offset + 1, 1, 1 }, 5);
		array[2 + 6 * count + 1] = (uint16_t)count;
		array[2 + 6 * count + 4] = (uint16_t)(offset << 2 | 1);
	}
	stream[4] = (uint8_t)(count + 1);
	image_read(image, java->loader, &older, sizeof(older));

	uint64_t symbol = image_add_symbol(image, name);
	uint64_t pool = image_add(image, constants, sizeof(constants));
	uint64_t table = image->layout.release >= 21 ? image_add(image, stream, sizeof(stream))
						     : image_add(image, array, sizeof(array));
	uint64_t class = IMAGE_WORDS(image, symbol, 3, older, 64 | count << 32, pool, table, 0,
				     java->loader);

	image_put(image, java->loader, class, WORD_SIZE);
	return class;
}

static inline struct java_method java_add_method(struct image *image, uint64_t class,
						 const char *name)
{
	uint64_t shop = image->class, main_bytecode = image->main_bytecode;

	image->class = class;

	uint64_t address = image_add_method(image, name, 1);
	struct java_method method = { address, image->main_bytecode };

	image->class = shop;
	image->main_bytecode = main_bytecode;
	return method;
}

static inline void java_add_continuations(struct java_image *java, struct image *image)
{
	uint64_t class = java_add_class(java, image, "jdk/internal/vm/Continuation", LIST("tail"));
	uint64_t entry = java_add_method(image, class, "enterSpecial").address;

	image_put(image, class + image->layout.class_methods, IMAGE_WORDS(image, 1, entry),
		  WORD_SIZE);
	java->enter = java_add_method(image, class, "enter");
	java_add_class(java, image, "jdk/internal/vm/StackChunk", LIST("parent", "sp", "bottom"));
}

static inline void java_image_init(struct java_image *java, struct image *image, uint64_t stack,
				   uint64_t stack_size)
{
	struct hotspot_layout *layout = &image->layout;

	java->loader = IMAGE_WORDS(image, 0);
	java_add_continuations(java, image);
	java->park =
		java_add_method(image,
				java_add_class(java, image,
					       layout->release == 8 ? "sun/misc/Unsafe"
								    : "jdk/internal/misc/Unsafe",
					       LIST(NULL)),
				"park");
	java_add_class(java, image, "java/util/concurrent/locks/AbstractOwnableSynchronizer",
		       LIST("exclusiveOwnerThread"));

	uint64_t sync = java_add_class(java, image, "java/util/concurrent/locks/ReentrantLock$Sync",
				       LIST(NULL));
	uint64_t thread = java_add_class(java, image, "java/lang/Thread",
					 LIST("parkBlocker", "eetop", "cont"));

	java->thread = image_take(image, 10 * WORD_SIZE);
	java->sync = image_take(image, 3 * WORD_SIZE);
	java->thread_object = IMAGE_WORDS(image, 1, thread, java->sync, java->thread, 0);
	image_copy(image, java->sync, (uint64_t[]){ 1, sync, java->thread_object }, 3 * WORD_SIZE);

	/* The monitor is that of the thread's own object, which is also on its lock stack. */
	uint64_t handle = IMAGE_WORDS(image, java->thread_object), id = 7;

	/* In JDK 23 its owner is anonymous. */
	uint64_t owner = layout->release < 23 ? java->thread : layout->release == 23 ? 1 : id;

	java->monitor = IMAGE_WORDS(image, 0, owner, handle, 0);

	const uint64_t fields[] = { 0,
				    0,
				    stack + stack_size,
				    stack_size + 1,
				    layout->release < 16 ? java->thread_object : handle,
				    java->monitor,
				    id,
				    layout->thread_lock_stack + layout->lock_stack_base + WORD_SIZE,
				    java->thread_object };

	image_copy(image, java->thread, fields, sizeof(fields));
	layout->first_thread = IMAGE_WORDS(image, java->thread);

	uint64_t list = IMAGE_WORDS(image, 1, layout->first_thread);

	layout->thread_list = IMAGE_WORDS(image, list);
}
