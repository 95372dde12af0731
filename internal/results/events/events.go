// Package events tells users, through Kubernetes Events, what policies did.
//
// An Event must first get past the budget (budget.go). Only then is its note
// written (notes.go), and the Event queued for client-go's recorder (write.go).
package events

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"sluice.dev/sluice/internal/clip"
	"sluice.dev/sluice/pkg/engine"
)

type reason uint8

const (
	violation reason = iota
	applied
	failure
	skipped
)

var reasons = [...]string{violation: "PolicyViolation", applied: "PolicyApplied", failure: "PolicyError", skipped: "PolicySkipped"}

func (r reason) warns() bool { return r == violation || r == failure }

// component is the part of Sluice that an Event comes from.
type component uint8

const (
	fromAdmission component = iota
	fromScan
	fromGenerate
	fromMutate
	fromCleanup
)

var components = [...]string{fromAdmission: "admission", fromScan: "scan", fromGenerate: "generate", fromMutate: "mutate", fromCleanup: "cleanup"}

// Options configure a Recorder.
type Options struct {
	// Omit lists the reasons that are never recorded.
	Omit []string
	// QPS and Burst are the budget of each component for each type of Event.
	QPS   float64
	Burst int
	// ScanMemory is how many pairs of object and policy have their last scan remembered.
	ScanMemory int
	// KyvernoNames reports Events as coming from kyverno-*. It has no flag here.
	KyvernoNames bool
}

// AddFlags declares the flags, and sets their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.Omit, "omit-events", []string{reasons[applied], reasons[skipped]},
		"Reasons of Events that are not recorded, out of "+strings.Join(reasons[:], ", ")+". Empty records all.")
	flags.Float64Var(&o.QPS, "event-qps", 10, "Sustained Events per second, of each type from each component. One policy may use a quarter. More are dropped.")
	flags.IntVar(&o.Burst, "event-burst", 200, "Number of Events that may exceed --event-qps in a burst.")
	flags.IntVar(&o.ScanMemory, "event-scan-memory", 200_000, "Number of pairs of object and policy whose last scan result is remembered, so that the next scan does not repeat their Events.")
}

// Recorder records Events. Its methods never block, and are safe for concurrent use.
type Recorder struct {
	client  kubernetes.Interface
	options Options
	omitted [len(reasons)]bool
	// A flood from one component leaves the others their budget, and successes
	// never use up that of warnings.
	warnings, normal [len(components)]*budget
	scans            lastScans
	queue            chan event
	dropped          atomic.Uint64
}

// event is an Event that waits to be written. It shares no memory with a request.
type event struct {
	from               component
	reason             reason
	action, note       string
	regarding, related corev1.ObjectReference
}

// New returns a Recorder, which holds Events until Run is called.
func New(client kubernetes.Interface, options Options) (*Recorder, error) {
	if options.QPS <= 0 || options.Burst <= 0 || options.ScanMemory <= 0 {
		return nil, errors.New("--event-qps, --event-burst and --event-scan-memory must be positive")
	}
	r := &Recorder{client: client, options: options, queue: make(chan event, options.Burst*len(components))}
	for _, name := range options.Omit {
		i := slices.Index(reasons[:], name)
		if i < 0 {
			return nil, fmt.Errorf("--omit-events: %q is not one of %s", name, strings.Join(reasons[:], ", "))
		}
		r.omitted[i] = true
	}
	for i := range components {
		r.warnings[i] = newBudget(options.QPS, options.Burst)
		r.normal[i] = newBudget(options.QPS, options.Burst)
	}
	r.scans.limit = options.ScanMemory
	return r, nil
}

// Dropped is how many Events were over budget, or refused by the API server.
// Those whose reason is omitted do not count.
func (r *Recorder) Dropped() uint64 { return r.dropped.Load() }

// allow reports whether one Event of a policy is to be recorded. It does not
// allocate.
func (r *Recorder) allow(from component, why reason, policy *engine.Program) bool {
	if r.omitted[why] {
		return false
	}
	b := r.normal[from]
	if why.warns() {
		b = r.warnings[from]
	}
	if b.allow(string(policy.UID), time.Now()) {
		return true
	}
	r.dropped.Add(1)
	return false
}

func (r *Recorder) record(e event) {
	e.note = fitNote(e.note)
	select {
	case r.queue <- e:
	default:
		r.dropped.Add(1)
	}
}

// fitNote returns a copy of note, in valid UTF-8, that fits an Event.
func fitNote(note string) string {
	// maxNote is the most that the API server accepts, in bytes.
	const maxNote = 1024
	valid := strings.ToValidUTF8(note, "\uFFFD")
	return strings.Clone(clip.Within(valid, maxNote))
}
