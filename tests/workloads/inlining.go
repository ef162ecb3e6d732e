// A call chain with inlined calls in it, which runs for 300 ms of CPU time.
package main

import "syscall"

var total int

func mix(value int) int {
	return value * value / (value | 1) // the leaf's line
}

func step(value int) {
	total += mix(value) // the inlined call's line
}

//go:noinline
func leaf() {
	for i := 0; i < 1000000; i++ {
		step(i) // the loop's line
	}
}

func main() {
	for usage := new(syscall.Rusage); usage.Utime.Nano() < 300e6; {
		leaf() // the call's line
		syscall.Getrusage(syscall.RUSAGE_SELF, usage)
	}
}
