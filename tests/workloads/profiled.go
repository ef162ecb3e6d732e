// Writes a CPU profile of itself, as Go programs do, to the file that is its argument.
package main

import (
	"os"
	"runtime/pprof"
	"syscall"
)

var sink int

//go:noinline
func leaf() {
	for i := 0; i < 1000000; i++ {
		sink += i
	}
}

func inlined() {
	leaf()
}

func main() {
	out, err := os.Create(os.Args[1])
	if err != nil || pprof.StartCPUProfile(out) != nil {
		os.Exit(1)
	}
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 400e6; syscall.Getrusage(0, &usage) {
		inlined()
	}
	pprof.StopCPUProfile()
}
