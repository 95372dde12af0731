package events

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
)

// Run writes Events until ctx ends. Those still queued then are lost.
func (r *Recorder) Run(ctx context.Context) error {
	broadcaster := events.NewBroadcaster(eventWriter{&events.EventSinkImpl{Interface: r.client.EventsV1()}, &r.dropped})
	defer broadcaster.Shutdown()
	if err := broadcaster.StartRecordingToSinkWithContext(ctx); err != nil {
		return fmt.Errorf("start recording events: %w", err)
	}
	prefix := "sluice-"
	if r.options.KyvernoNames {
		prefix = "kyverno-"
	}
	var recorders [len(components)]events.EventRecorder
	for i, name := range components {
		recorders[i] = broadcaster.NewRecorder(runtime.NewScheme(), prefix+name) // references need no scheme
	}
	// The broadcaster writes all that it is given at once, so a burst is spread over a second.
	pace := rate.NewLimiter(rate.Limit(float64(r.options.Burst)+r.options.QPS), 1)
	for pace.Wait(ctx) == nil {
		select {
		case <-ctx.Done():
		case e := <-r.queue:
			e.emit(recorders[e.from])
		}
	}
	return nil
}

func (e *event) emit(recorder events.EventRecorder) {
	eventType := corev1.EventTypeNormal
	if e.reason.warns() {
		eventType = corev1.EventTypeWarning
	}
	var related runtime.Object
	if e.related.Kind != "" {
		related = &e.related
	}
	// The broadcaster folds Events that differ only in their note into one series,
	// which would hide a new failure behind an old one. It does compare the field path.
	e.regarding.FieldPath = e.note
	recorder.Eventf(&e.regarding, related, eventType, reasons[e.reason], e.action, "%s", e.note)
}

// eventWriter removes the field path that emit added, and counts refusals.
type eventWriter struct {
	events.EventSink
	dropped *atomic.Uint64
}

func (s eventWriter) Create(ctx context.Context, marked *eventsv1.Event) (*eventsv1.Event, error) {
	plain := marked.DeepCopy()
	plain.Regarding.FieldPath = ""
	stored, err := s.EventSink.Create(ctx, plain)
	switch {
	case apierrors.IsNotFound(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		s.dropped.Add(1)
		return plain, nil // the namespace is going, which is worth no line in the log
	case apierrors.ReasonForError(err) != "" && !apierrors.IsAlreadyExists(err): // the broadcaster retries the others
		s.dropped.Add(1)
	}
	return stored, err
}
