/* The functions of sampler/sampler.h that have nothing to do where there is no kernel. */
#pragma once

#include "sampler/sampler.h"

bool sampler_add_target(struct sampler *sampler, pid_t pid, struct error *error)
{
	return true;
}

bool sampler_has_target(const struct sampler *sampler, pid_t pid)
{
	return false;
}

void sampler_set_program(struct sampler *sampler, uint64_t key,
			 const struct program_settings *program)
{
}

void sampler_set_schedule(struct sampler *sampler, const struct sampler_schedule *schedule)
{
}

void sampler_start(struct sampler *sampler)
{
}
