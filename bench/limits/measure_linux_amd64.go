package main

import (
	"fmt"
	"log"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

func measure() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return
	}
	spin, read, lanes := spinAVX2Float32, readAVX2Float32, 8
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && os.Getenv("QUENCH_KERNEL") != "avx2" {
		spin, read, lanes = spinAVX512Float32, readAVX512Float32, 16
	}
	const rounds, sums = 1 << 19, 12
	peak, _ := rates(2*sums*lanes*rounds, func() { spin(rounds) })
	fmt.Printf("%.1f GFLOP/s\n", peak)

	// As large as the matrix of n = 8192, on huge pages as that is, and written so
	// that each page is its own.
	data := make([]float32, 8192*8192)
	_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&data[0])), 4*len(data)), unix.MADV_HUGEPAGE)
	for i := range data {
		data[i] = 1
	}
	// Memory is shared and has no steady peak, so this is a mean, as the product's rate is.
	_, bandwidth := rates(4*len(data), func() { read(data) })
	fmt.Printf("%.1f GB/s\n", bandwidth)
}

// rates returns the best and the mean units of work per nanosecond, in a second of short tries.
func rates(units int, work func()) (best, mean float64) {
	var tries, total int64
	for ; total < int64(time.Second); tries++ {
		start := cpuNanoseconds()
		work()
		took := cpuNanoseconds() - start
		best, total = max(best, float64(units)/float64(took)), total+took
	}
	return best, float64(units) * float64(tries) / float64(total)
}

// cpuNanoseconds leaves out the time that other processes take from this one.
func cpuNanoseconds() int64 {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now); err != nil {
		log.Fatal(err)
	}
	return now.Nano()
}
