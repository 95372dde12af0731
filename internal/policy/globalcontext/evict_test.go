package globalcontext

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
)

// textReply returns a JSON string of a size.
func textReply(bytes int) string { return `"` + strings.Repeat("a", bytes) + `"` }

func calling(path string, projections ...string) kyvernov2.GlobalContextEntrySpec {
	call := &kyvernov2.ExternalAPICall{RefreshInterval: &metav1.Duration{Duration: time.Hour}}
	call.URLPath = path
	return projecting(kyvernov2.GlobalContextEntrySpec{APICall: call}, projections)
}

func watching(projections ...string) kyvernov2.GlobalContextEntrySpec {
	resource := &kyvernov2.KubernetesResource{Version: "v1", Resource: "configmaps"}
	return projecting(kyvernov2.GlobalContextEntrySpec{KubernetesResource: resource}, projections)
}

func projecting(spec kyvernov2.GlobalContextEntrySpec, projections []string) kyvernov2.GlobalContextEntrySpec {
	for i, expression := range projections {
		spec.Projections = append(spec.Projections, kyvernov2.GlobalContextEntryProjection{Name: fmt.Sprint("p", i), JMESPath: expression})
	}
	return spec
}

func TestRepliesAndProjectionsKeepToTheBudget(t *testing.T) {
	// The budget is 1 MiB. The ConfigMaps and the path /text each take 400 kB.
	replies := map[string]string{
		"/api/v1/configmaps": added("a", 4) + endOfList,
		"/text":              textReply(400_000),
		"/small":             textReply(150_000),
		"/numbers":           "[" + strings.Repeat("0,", 50_000) + "0]",
		"/endless":           textReply(2 << 20),
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintln(w, replies[r.URL.Path])
		if r.URL.Path == "/api/v1/configmaps" || r.URL.Path == "/endless" {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	}))
	defer api.Close()
	client, err := cluster.New(&rest.Config{Host: api.URL}, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}

	type specs = []kyvernov2.GlobalContextEntrySpec
	const copied = "to_string([@])"
	for name, test := range map[string]struct {
		// The entries are loaded one after another. Only the last may be evicted.
		entries specs
		// evicted is the field that the status of the last entry names, if it is evicted.
		evicted string
	}{
		"replies that fit":               {specs{calling("/text"), calling("/text")}, ""},
		"one reply too many":             {specs{calling("/text"), calling("/text"), calling("/text")}, "spec.apiCall"},
		"a reply beside a watch":         {specs{watching(), calling("/text"), calling("/text")}, "spec.apiCall"},
		"a watch beside replies":         {specs{calling("/text"), calling("/text"), watching()}, "spec.kubernetesResource"},
		"a reply that grows when parsed": {specs{calling("/numbers")}, "spec.apiCall"},
		"a reply that is still arriving": {specs{calling("/endless")}, "spec.apiCall"},
		"projections of a reply":         {specs{calling("/text", copied, copied)}, "spec.apiCall"},
		"projections of a watch":         {specs{watching(copied, copied)}, "spec.kubernetesResource"},
		"a new entry's projection":       {specs{calling("/text", copied), calling("/small", copied)}, "spec.apiCall"},
		"projections that copy nothing":  {specs{watching("@", "[].data", "[?data.a]")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			var group sync.WaitGroup
			defer group.Wait()
			defer stop()
			store := New(client, Options{MaxBytes: 1 << 20})
			var last *entry
			for _, spec := range test.entries {
				if last != nil && !last.hasData() {
					t.Fatal(last.state.Load().err)
				}
				e := &entry{spec: spec, tried: make(chan struct{}), changed: make(chan struct{}, 1)}
				group.Go(func() { _ = store.loadWithinBudget(ctx, e) })
				<-e.tried
				last = e
			}
			want := "<nil>"
			if test.evicted != "" {
				want = test.evicted + ": its data and projections do not fit in the 1 MiB that all GlobalContextEntries share"
			}
			got := fmt.Sprint(last.state.Load().err)
			if !strings.HasPrefix(got, want) || last.hasData() != (test.evicted == "") {
				t.Errorf("got %s, want %s; the entry has data: %t", got, want, last.hasData())
			}
		})
	}
}

func TestACallCountsOnlyTheReplyThatItKeeps(t *testing.T) {
	e := &entry{spec: calling("/"), tried: make(chan struct{})}
	e.spec.APICall.RefreshInterval.Duration = time.Microsecond
	e.spec.APICall.RetryLimit = 1
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	shared := newBudget(1 << 20)
	replies := []string{textReply(3000), textReply(1000), "not JSON" + textReply(5000), "not JSON", "null"}
	var kilobytes []int64
	client := callFunc{reply: func() engine.Reply {
		kilobytes = append(kilobytes, shared.total()/1000)
		if len(kilobytes) == len(replies) {
			stop()
		}
		return engine.Reply{StatusCode: http.StatusOK, Body: []byte(replies[len(kilobytes)-1])}
	}}
	if err := poll(ctx, e, shared.open(nil), client, Options{RetryWait: time.Hour, MaxRetryWait: time.Hour}); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(kilobytes), "[0 3 1 1 0]"; got != want {
		t.Errorf("before each call the entry held %s kB, want %s", got, want)
	}
}
