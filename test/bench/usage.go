package main

import (
	"time"

	"github.com/prometheus/procfs"
)

// usage is what a process has consumed since it started.
type usage struct {
	// cpu is user and system time, of all threads.
	cpu        time.Duration
	peakRSSMiB uint64
}

func usageOf(pid int) (usage, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}, err
	}
	stat, err := process.Stat()
	if err != nil {
		return usage{}, err
	}
	status, err := process.NewStatus()
	return usage{time.Duration(stat.CPUTime() * float64(time.Second)), status.VmHWM >> 20}, err
}

// usageDuring returns the CPU time that a process takes while work runs, and its peak memory so far.
func usageDuring(pid int, work func() error) (usage, error) {
	before, err := usageOf(pid)
	if err != nil {
		return usage{}, err
	}
	if err := work(); err != nil {
		return usage{}, err
	}
	after, err := usageOf(pid)
	after.cpu -= before.cpu
	return after, err
}
