package heap

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/resource"
)

// runtimeShare is the part of the process's memory that Go's runtime may hold.
// The rest is for the program's own pages and the kernel's socket buffers.
const runtimeShare = 0.75

// Limit is the bytes of memory that the process may use, as a flag such as 256Mi.
type Limit int64

// Type implements pflag.Value.
func (l *Limit) Type() string { return "quantity" }

func (l *Limit) String() string {
	return resource.NewQuantity(int64(*l), resource.BinarySI).String()
}

// Set implements pflag.Value.
func (l *Limit) Set(text string) error {
	parsed, err := resource.ParseQuantity(text)
	if err != nil {
		return fmt.Errorf("want a size such as 256Mi: %w", err)
	}
	*l = Limit(parsed.Value())
	return nil
}

// Apply makes the collector work harder as the process nears the limit, or with
// none its cgroup's. GOMEMLIMIT comes before both.
func (l *Limit) Apply(log logr.Logger) {
	limit := *l
	if limit == 0 {
		limit = Limit(cgroupMemory(os.DirFS("/")))
	}
	if limit > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(float64(limit) * runtimeShare))
		log.V(1).Info("Limited memory", "limit", limit.String())
	}
}

// cgroupMemory returns the least limit on this process's cgroup and those above
// it, or 0 if there is none. A container may see its own cgroup as the top one.
func cgroupMemory(root fs.FS) (least int64) {
	const unlimited = 1 << 62 // version 1 writes a number above this, and version 2 "max"
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(memberships)) {
		_, membership, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(membership, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for dir := path.Join(mount, path.Join("/", group)); strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
			text, _ := fs.ReadFile(root, path.Join(dir, file))
			if n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && n < unlimited && (least == 0 || n < least) {
				least = n
			}
		}
	}
	return least
}
