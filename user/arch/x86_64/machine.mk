# What the build needs to know about x86-64.

DEBIAN_ARCH := amd64
GNU_MACHINE := x86_64-linux-gnu
