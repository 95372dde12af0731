package heap

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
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

// Apply makes the collector work harder as the process nears the limit. A limit of
// 0 stands for that of the process's cgroup. GOMEMLIMIT overrides both.
func (l *Limit) Apply(log logr.Logger) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	limit := *l
	if limit == 0 {
		bytes, err := memlimit.FromCgroup()
		if err != nil {
			log.V(1).Info("Found no memory limit", "reason", err.Error())
			return
		}
		limit = Limit(bytes)
	}
	debug.SetMemoryLimit(int64(float64(limit) * runtimeShare))
	log.V(1).Info("Limited memory", "limit", limit.String())
}

// SoftMemoryLimit returns the Go runtime's soft memory limit in bytes, which is
// math.MaxInt64 if none is set.
func SoftMemoryLimit() int64 { return debug.SetMemoryLimit(-1) }
