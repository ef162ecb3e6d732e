/* Has the BPF program find the kernel's map of all memory, through which it reads hidden pages. */
#pragma once

/* `program` is seek_direct_map. If it finds nothing, those pages stay unreadable. */
void direct_map_seek(int program);
