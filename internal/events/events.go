// Package events tells users, through Kubernetes Events, what policies did.
package events

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/pflag"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"

	"sluice.dev/sluice/pkg/engine"
)

const (
	reasonViolation = "PolicyViolation"
	reasonApplied   = "PolicyApplied"
	reasonError     = "PolicyError"
	reasonSkipped   = "PolicySkipped"

	// maxNote is the most that the API server accepts, in bytes.
	maxNote = 1024
)

var reasons = []string{reasonViolation, reasonApplied, reasonError, reasonSkipped}

// Options configure a Recorder.
type Options struct {
	// Omit lists the reasons that are never recorded.
	Omit []string
	// QPS and QueueSize bound a flood. Events that find the queue full are dropped.
	QPS       float64
	QueueSize int
	// KyvernoNames reports Events as coming from kyverno-*. It has no flag here.
	KyvernoNames bool
}

// AddFlags declares the flags, and sets their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.Omit, "omit-events", []string{reasonApplied, reasonSkipped},
		"Reasons of Events that are not recorded, out of "+strings.Join(reasons, ", ")+". Empty records all.")
	flags.Float64Var(&o.QPS, "event-qps", 20, "Most Events recorded per second.")
	flags.IntVar(&o.QueueSize, "event-queue-size", 1000, "Most Events waiting to be recorded. More are dropped.")
}

// Recorder records Events. Its methods never block, and are safe for concurrent use.
type Recorder struct {
	client  kubernetes.Interface
	options Options
	queue   chan event
	dropped atomic.Uint64
}

type event struct {
	component            string
	policy               corev1.ObjectReference
	resource             engine.Ref
	kind, reason, action string
	note                 string
}

// New returns a Recorder, which holds Events until Run is called.
func New(client kubernetes.Interface, options Options) (*Recorder, error) {
	for _, reason := range options.Omit {
		if !slices.Contains(reasons, reason) {
			return nil, fmt.Errorf("--omit-events: %q is not one of %s", reason, strings.Join(reasons, ", "))
		}
	}
	if options.QPS <= 0 || options.QueueSize <= 0 {
		return nil, errors.New("--event-qps and --event-queue-size must be positive")
	}
	return &Recorder{client: client, options: options, queue: make(chan event, options.QueueSize)}, nil
}

// PolicyError warns, on the policy, that its background work for a trigger
// failed. The trigger may be the zero Ref.
func (r *Recorder) PolicyError(program *engine.Program, trigger engine.Ref, note string) {
	component := "mutate"
	if slices.ContainsFunc(program.Rules, func(rule *engine.Rule) bool { return rule.Type == engine.Generate }) {
		component = "generate"
	}
	r.record(event{
		component: component, policy: policyReference(program), resource: trigger,
		kind: corev1.EventTypeWarning, reason: reasonError, action: "None", note: note,
	})
}

// Dropped is how many Events found the queue full.
func (r *Recorder) Dropped() uint64 { return r.dropped.Load() }

func (r *Recorder) record(e event) {
	if slices.Contains(r.options.Omit, e.reason) {
		return
	}
	e.note = cut(e.note)
	select {
	case r.queue <- e:
	default:
		r.dropped.Add(1)
	}
}

// Run writes Events until ctx ends. Those still queued then are lost.
func (r *Recorder) Run(ctx context.Context) error {
	broadcaster := events.NewBroadcaster(unmarking{&events.EventSinkImpl{Interface: r.client.EventsV1()}})
	defer broadcaster.Shutdown()
	if err := broadcaster.StartRecordingToSinkWithContext(ctx); err != nil {
		return fmt.Errorf("start recording events: %w", err)
	}
	prefix := "sluice-"
	if r.options.KyvernoNames {
		prefix = "kyverno-"
	}
	// The broadcaster starts a goroutine for each Event, so the bound is kept here.
	limiter := rate.NewLimiter(rate.Limit(r.options.QPS), int(r.options.QPS)+1)
	recorders := map[string]events.EventRecorder{}
	for limiter.Wait(ctx) == nil {
		select {
		case <-ctx.Done():
		case e := <-r.queue:
			if recorders[e.component] == nil {
				// References need no scheme to be resolved.
				recorders[e.component] = broadcaster.NewRecorder(runtime.NewScheme(), prefix+e.component)
			}
			e.policy.FieldPath = e.note // see unmarking
			recorders[e.component].Eventf(&e.policy, resourceReference(e.resource), e.kind, e.reason, e.action, "%s", e.note)
		}
	}
	return nil
}

// unmarking removes the field path from Events. The broadcaster folds Events that
// differ only in their note into one series, which would hide a new failure behind
// an old one. So the note also goes in the field path, which it does compare.
type unmarking struct{ events.EventSink }

func (s unmarking) Create(ctx context.Context, marked *eventsv1.Event) (*eventsv1.Event, error) {
	plain := marked.DeepCopy()
	plain.Regarding.FieldPath = ""
	return s.EventSink.Create(ctx, plain)
}

func policyReference(p *engine.Program) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: p.APIVersion, Kind: p.Key.Kind, Namespace: p.Key.Namespace, Name: p.Key.Name, UID: p.UID}
}

func resourceReference(ref engine.Ref) runtime.Object {
	if ref.Kind == "" {
		return nil
	}
	return &corev1.ObjectReference{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID}
}

// cut returns a copy of note, in valid UTF-8, that fits an Event.
func cut(note string) string {
	const ellipsis = "..."
	note = strings.ToValidUTF8(note, "\uFFFD")
	if len(note) <= maxNote {
		return strings.Clone(note)
	}
	return strings.ToValidUTF8(note[:maxNote-len(ellipsis)], "") + ellipsis
}
