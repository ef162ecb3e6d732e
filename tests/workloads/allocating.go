// Writes Go's two profiles of its own memory, "heap" and "allocs", to files of those names.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [3][]byte
var dropped []byte

//go:noinline
func keep() {
	for i := range kept {
		kept[i] = make([]byte, 1<<20)
	}
}

//go:noinline
func drop() {
	for i := 0; i < 5; i++ {
		dropped = make([]byte, 1<<21)
	}
	dropped = nil
}

func main() {
	runtime.MemProfileRate = 1
	keep()
	drop()
	runtime.GC()
	for _, name := range []string{"heap", "allocs"} {
		out, err := os.Create(name)
		if err != nil || pprof.Lookup(name).WriteTo(out, 0) != nil {
			os.Exit(1)
		}
	}
	runtime.KeepAlive(&kept)
}
