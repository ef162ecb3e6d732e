#include "vm/readers.h"

#include "runtimes/cpython/reader.h"
#include "runtimes/hotspot/reader.h"
#include "runtimes/php/reader.h"
#include "runtimes/v8/reader.h"

const struct vm_reader *const vm_readers[] = {
	&v8_reader, &cpython_reader, &hotspot_reader, &php_reader, NULL,
};

const struct vm_reader *const no_vm_readers[] = { NULL };
