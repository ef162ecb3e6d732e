/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reading a page that the kernel keeps in memory but hides from its process, as NUMA balancing does
 * to learn who touches it next. Part of target_memory.h.
 *
 * The page tables say where it lies, and the kernel's direct map of all memory has it there. With
 * interrupts off, no table of the running process can be freed.
 */
#pragma once

#define ENTRY_PRESENT (1ULL << 0)
#define ENTRY_HUGE (1ULL << 7)
#define ENTRY_HIDDEN (1ULL << 8)
#define ENTRY_SPECIAL (1ULL << 9) /* it may not be memory */
/* Higher bits can say how the page is encrypted. */
#define ENTRY_ADDRESS ((1ULL << 46) - SAMPLE_PAGE)
/* The top bits number the swap area. The upper half of the numbers has other meanings too. */
#define ENTRY_NOT_SWAP (1ULL << 63)
#define PAGE_BITS 12
#define LEVEL_BITS 9
#define MOST_LEVELS 5
/* With five levels, the direct map lies below this. */
#define FOUR_LEVELS_KERNEL_START 0xffff800000000000
#define DIRECT_MAP_ALIGNMENT (1ULL << 30)

/* The kernel's address of physical address 0; or 0 if that is unknown. */
static __u64 direct_map;

static __always_inline __u64 top_table(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return (__u64)BPF_CORE_READ(task, mm, pgd);
}

/* The bits of an address that lie below its index in the top table. */
static __always_inline __u64 top_shift(__u64 table)
{
	return PAGE_BITS + LEVEL_BITS * (table < FOUR_LEVELS_KERNEL_START ? 4 : 3);
}

static __always_inline __u64 read_entry(__u64 table, __u64 shift, __u64 address)
{
	__u64 entry, index = address >> shift & ((1 << LEVEL_BITS) - 1);

	bpf_probe_read_kernel(&entry, sizeof(entry), (__u64 *)table + index);
	return entry;
}

/* The bytes lie within one page. */
static __always_inline enum page_outcome arch_copy_hidden(void *out, __u64 size, __u64 address)
{
	__u64 table = top_table(), shift = top_shift(table), entry = 0;

	if (!direct_map || address >> (shift + LEVEL_BITS - 1))
		return PAGE_LEFT_TO_HELPER;
#pragma nounroll
	for (int level = 0; level < MOST_LEVELS; level++) {
		entry = read_entry(table, shift, address);
		if (shift == PAGE_BITS || entry & ENTRY_HUGE || !(entry & ENTRY_PRESENT))
			break;
		table = direct_map + (entry & ENTRY_ADDRESS);
		shift -= LEVEL_BITS;
	}
	if (entry & ENTRY_PRESENT)
		return PAGE_LEFT_TO_HELPER;
	if (!entry || !(shift == PAGE_BITS || entry & ENTRY_HUGE))
		return PAGE_ABSENT;
	if (!(entry & ENTRY_HIDDEN))
		return entry & ENTRY_NOT_SWAP ? PAGE_ABSENT : PAGE_SWAPPED;

	/* An entry that is not present has its address inverted, against speculation. */
	__u64 within = (1ULL << shift) - 1;
	__u64 physical = (~entry & ENTRY_ADDRESS & ~within) | (address & within);

	if (entry & ENTRY_SPECIAL ||
	    bpf_probe_read_kernel(out, size, (void *)direct_map + physical))
		return PAGE_ABSENT;
	/* Another CPU may have moved or freed the page meanwhile. */
	return read_entry(table, shift, address) == entry ? PAGE_COPIED : PAGE_ABSENT;
}

/*
 * One step of the search for the direct map, whose place is random. Nothing is mapped for a long
 * way below it, and its first page always is, so the search goes up and reads no other memory. It
 * tries `distance` below our own top table, which is in that map.
 *
 * `proof` is a hidden page of ours that holds its own address. Returns how many gigabytes to go up
 * for the next step, or 0 if the search is over.
 */
static __always_inline __u32 arch_seek_direct_map(__u64 distance, __u64 proof)
{
	__u64 table = top_table(), shift = top_shift(table), word = 0;
	__u64 place = (table - distance) & -DIRECT_MAP_ALIGNMENT;

	if (!read_entry(table, shift, place))
		return ((~place & ((1ULL << shift) - 1)) + 1) / DIRECT_MAP_ALIGNMENT;
	if (bpf_probe_read_kernel(&word, sizeof(word), (void *)place))
		return 1;
	direct_map = place;
	if (arch_copy_hidden(&word, sizeof(word), proof) != PAGE_COPIED || word != proof)
		direct_map = 0;
	return 0;
}
