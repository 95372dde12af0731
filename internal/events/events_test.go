package events

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"sluice.dev/sluice/pkg/engine"
)

var program = &engine.Program{
	Key: engine.Key{Kind: "ClusterPolicy", Name: "p"}, APIVersion: "kyverno.io/v1", UID: "u",
	Rules: []*engine.Rule{{Type: engine.Generate}},
}

func parse(t *testing.T, args ...string) Options {
	t.Helper()
	var options Options
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return options
}

func TestPolicyError(t *testing.T) {
	for component, kyvernoNames := range map[string]bool{"sluice-generate": false, "kyverno-generate": true} {
		t.Run(component, func(t *testing.T) {
			client, options := fake.NewClientset(), parse(t)
			options.KyvernoNames = kyvernoNames
			recorder, err := New(client, options)
			if err != nil {
				t.Fatal(err)
			}
			watch, err := client.EventsV1().Events(metav1.NamespaceDefault).Watch(t.Context(), metav1.ListOptions{})
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			done := make(chan error)
			go func() { done <- recorder.Run(ctx) }()
			defer func() { cancel(); <-done }()

			recorder.PolicyError(program, engine.Ref{APIVersion: "v1", Kind: "Namespace", Name: "n"}, "100%d")
			select {
			case got := <-watch.ResultChan():
				e := got.Object.(*eventsv1.Event)
				if e.Type != "Warning" || e.Reason != "PolicyError" || e.Note != "100%d" ||
					e.Regarding.UID != "u" || e.Related.Name != "n" || e.ReportingController != component {
					t.Errorf("got %v", e)
				}
			case <-ctx.Done():
				t.Fatal("no Event was written")
			}
		})
	}
}

func TestOmitAndDrop(t *testing.T) {
	for flag, dropped := range map[string]uint64{"--omit-events=": 2, "--omit-events=PolicyError": 0} {
		recorder, err := New(nil, parse(t, flag, "--event-queue-size=1"))
		if err != nil {
			t.Fatal(err)
		}
		for range 3 {
			recorder.PolicyError(program, engine.Ref{}, "")
		}
		if got := recorder.Dropped(); got != dropped {
			t.Errorf("%s: dropped %d, want %d", flag, got, dropped)
		}
	}
	if _, err := New(nil, parse(t, "--omit-events=Typo")); err == nil || !strings.Contains(err.Error(), `"Typo"`) {
		t.Errorf("an unknown reason gave %v", err)
	}
}

func TestCut(t *testing.T) {
	for note, want := range map[string]string{
		strings.Repeat("a", 1024): strings.Repeat("a", 1024),
		strings.Repeat("a", 1025): strings.Repeat("a", 1021) + "...",
		strings.Repeat("é", 600):  strings.Repeat("é", 510) + "...",
		"a\xff":                   "a\uFFFD",
	} {
		if got := cut(note); got != want {
			t.Errorf("cut(%q) = %q, want %q", note, got, want)
		}
	}
}
