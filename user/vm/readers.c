#include "vm/readers.h"

#include "vm/cpython/reader.h"
#include "vm/hotspot/reader.h"
#include "vm/php/reader.h"
#include "vm/v8/reader.h"

const struct vm_reader *const vm_readers[] = {
	&v8_reader, &cpython_reader, &hotspot_reader, &php_reader, NULL,
};

const struct vm_reader *const no_vm_readers[] = { NULL };
