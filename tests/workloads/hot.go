// A known call chain on a goroutine's stack. control.h describes the protocol.
package main

import (
	"fmt"
	"syscall"
	"time"
)

//go:noinline
func leaf(rounds int) (total int) {
	for i := 0; i < rounds; i++ {
		total = total*31 + i
	}
	return total
}

//go:noinline
func middle() int {
	return leaf(1000000) + 1
}

func work() {
	for {
		middle()
	}
}

func cpuMilliseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() / 1e6
}

func main() {
	go work()
	fmt.Println("ready")
	for {
		var milliseconds int64
		if _, err := fmt.Scan(&milliseconds); err != nil {
			return
		}
		for deadline := cpuMilliseconds() + milliseconds; cpuMilliseconds() < deadline; {
			time.Sleep(10 * time.Millisecond)
		}
		fmt.Println("done")
	}
}
