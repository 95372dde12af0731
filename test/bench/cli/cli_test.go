//go:build linux

// Package cli_test benchmarks the command line on large inputs. Each run is a process
// of its own, so that its CPU time and peak memory can be read.
package cli_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func build(b *testing.B) (program string) {
	program = filepath.Join(b.TempDir(), "sluice")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, "sluice.dev/sluice/cmd/sluice").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return program
}

type usage struct {
	cpu     time.Duration
	peakMiB float64
}

// run runs the program, which must succeed.
func run(b *testing.B, stdout io.Writer, program string, args ...string) usage {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	if err := cmd.Run(); err != nil {
		b.Fatalf("%v: %.2000s", err, &stderr)
	}
	state := cmd.ProcessState
	return usage{state.UserTime() + state.SystemTime(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
}

// text is a head, then an item for each of n resources, and a tail. In the item, %[1]d is its number.
type text struct{ head, item, between, tail string }

// write holds little in memory, since a child's peak starts at its parent's.
func (t text) write(b *testing.B, path string, first, n int) {
	file, err := os.Create(path)
	must(b, err)
	out := bufio.NewWriter(file)
	_, _ = out.WriteString(t.head)
	for i := first; i < first+n && t.item != ""; i++ {
		if i > first {
			_, _ = out.WriteString(t.between)
		}
		_, _ = fmt.Fprintf(out, t.item, i)
	}
	_, _ = out.WriteString(t.tail)
	must(b, errors.Join(out.Flush(), file.Close()))
}

// tail keeps the end of what is written to it.
type tail struct{ last []byte }

func (t *tail) Write(data []byte) (int, error) {
	const keep = 512
	t.last = append(t.last, data...)
	t.last = t.last[max(0, len(t.last)-keep):]
	return len(data), nil
}
