// Calls C from two goroutines for 300 ms of CPU time. The C keeps no frame pointer.
package main

/*
static __attribute__((noinline)) unsigned long crunch(unsigned long count)
{
#ifdef __x86_64__
	__asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
#endif
	for (unsigned long i = 0; i < count; i++)
		__asm__ volatile("");
	return count;
}

unsigned long enter(unsigned long count)
{
	return crunch(count) + 1;
}
*/
import "C"

import (
	"runtime"
	"syscall"
)

//go:noinline
func first() { C.enter(100000) }

//go:noinline
func second() { C.enter(100000) }

func repeat(work func(), done chan bool) {
	for usage := new(syscall.Rusage); usage.Utime.Nano() < 300e6; {
		work()
		syscall.Getrusage(syscall.RUSAGE_SELF, usage)
	}
	done <- true
}

// The main thread's stack is found in another way than the others'.
func init() { runtime.LockOSThread() }

func main() {
	done := make(chan bool, 2)
	go repeat(second, done)
	repeat(first, done)
}
