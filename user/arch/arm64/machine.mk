# What the build needs to know about arm64.

DEBIAN_ARCH := arm64
GNU_MACHINE := aarch64-linux-gnu
# Otherwise atomics are calls into libgcc, which the agent is not linked with.
AGENT_FLAGS := -mno-outline-atomics
