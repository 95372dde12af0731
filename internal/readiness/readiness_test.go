package readiness

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/policycache"
	"sluice.dev/sluice/internal/webhookconfig"
	"sluice.dev/sluice/pkg/engine"
)

// world is all that a Judge sees and says.
type world struct {
	entry    policycache.Entry
	coverage webhookconfig.Coverage
	lagging  error
	reports  []string
}

func (w *world) Snapshot() *policycache.Snapshot   { return policycache.NewSnapshot(w.entry) }
func (w *world) Coverage() *webhookconfig.Coverage { return &w.coverage }
func (w *world) Loaded(_, _ string) error          { return w.lagging }
func (w *world) Subscribe() <-chan struct{}        { return nil }

func (w *world) SetCondition(_ engine.Key, _ types.UID, c metav1.Condition) {
	w.reports = append(w.reports, fmt.Sprintf("%d %s %s %s", c.ObservedGeneration, c.Status, c.Reason, c.Message))
}

func TestAPolicysLife(t *testing.T) {
	now := time.Unix(0, 0)
	w := &world{entry: policycache.Entry{Generation: 1, Program: &engine.Program{}}}
	judge := New(w, w, w, w, Options{Settle: time.Second, Timeout: time.Minute})
	cover := func() {
		w.coverage = webhookconfig.Coverage{Since: map[*engine.Program]time.Time{w.entry.Program: now}}
	}
	edit := func() { w.entry.Generation, w.entry.Program = w.entry.Generation+1, &engine.Program{} }
	pass := func(d time.Duration) func() { return func() { now = now.Add(d) } }

	var known map[engine.Key]*progress
	for _, step := range []struct {
		name   string
		change func()
		report string
		wait   time.Duration
	}{
		{"silent while unregistered", pass(0), "", time.Minute},
		{"silent while settling", cover, "", time.Second},
		{"Ready once settled", pass(time.Second), "1 True Succeeded Ready", 0},
		{"a new replica changes nothing", func() { w.lagging = errors.New("b lags") }, "", 0},
		{"an edit waits for that replica", func() { edit(); cover() }, "", time.Minute},
		{"a long wait is explained", pass(time.Minute), "2 False Failed b lags", 0},
		{"only once", pass(time.Minute), "", 0},
		{"Ready when it catches up", func() { w.lagging = nil }, "2 True Succeeded Ready", 0},
		{"an older generation's webhook is not enough", func() { edit(); w.coverage.Err = errors.New("forbidden") }, "", time.Minute},
		{"a failure to register is explained", pass(time.Minute), "3 False Failed the webhooks are not registered: forbidden", 0},
		{"a refused webhook is reported at once", func() {
			edit()
			w.coverage.Refused = map[*engine.Program]error{w.entry.Program: errors.New("bad CEL")}
		}, "4 False Failed bad CEL", 0},
		{"so is a compile error", func() { edit(); w.entry.Program, w.entry.Err = nil, errors.New("spec.x") }, "5 False Failed spec.x", 0},
	} {
		step.change()
		w.reports = nil
		var wait time.Duration
		known, wait = judge.pass(known, now)
		if diff := cmp.Diff(step.report, strings.Join(w.reports, "\n")); diff != "" || wait != step.wait {
			t.Fatalf("%s: waits %s\n%s", step.name, wait, diff)
		}
	}
}

func TestLongMessagesAreCut(t *testing.T) {
	message := conditionOf(policycache.Entry{}, errors.New(strings.Repeat("€", maxMessage))).Message
	if len(message) > maxMessage || len(message) < maxMessage-utf8.UTFMax || !utf8.ValidString(message) {
		t.Errorf("%d bytes, valid: %t", len(message), utf8.ValidString(message))
	}
}
