# What the build needs to know about x86-64.

DEBIAN_ARCH := amd64
