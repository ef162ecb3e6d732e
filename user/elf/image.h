/*
 * The parts of a served file that libelf is to read, copied to where it can: a sparse file in
 * memory.
 *
 * Machine code and unwind data are never copied, since we read those ourselves.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* Each includes those before it. */
enum elf_part {
	ELF_HEADERS = 1, /* and notes, links and other small sections */
	ELF_SYMBOLS,
	ELF_DEBUG,
};

/* `fd` must outlive the image. */
struct elf_image *elf_image_create(int fd, uint64_t size);
void elf_image_destroy(struct elf_image *image);

/* Returns NULL if the part cannot be read, or would take too much memory. */
Elf *elf_image_begin(struct elf_image *image, enum elf_part part);
