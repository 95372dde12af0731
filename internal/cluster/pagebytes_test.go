package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/pkg/engine"
)

// podServer lists Pods of given sizes in pages, as the API server does.
type podServer struct {
	sizes        []int
	ignoresLimit bool
	// limits holds the limit of each request.
	limits []int
}

func (s *podServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	s.limits = append(s.limits, limit)
	page := corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
	to := len(s.sizes)
	if limit > 0 && from+limit < to && !s.ignoresLimit {
		to = from + limit
		page.Continue = strconv.Itoa(to)
	}
	for i := from; i < to; i++ {
		page.Items = append(page.Items, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i), GenerateName: strings.Repeat("a", s.sizes[i])}})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(page) // The client may have hung up.
}

func (s *podServer) client(t *testing.T) *Client {
	api := httptest.NewServer(s)
	t.Cleanup(api.Close)
	c, err := New(&rest.Config{Host: api.URL}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	c.discoverer = (&server{resources: resourcesOf(coreV1, pods)}).discoverer()
	return c
}

// streamAll checks that a list has each Pod once and in order, and that only a page of one is too large.
func (s *podServer) streamAll(t *testing.T, size engine.PageSize) {
	t.Helper()
	listed := 0
	err := s.client(t).StreamList(t.Context(), engine.Ref{APIVersion: "v1", Kind: "Pod"}, nil, size, func(body io.Reader) (engine.Page, error) {
		text, err := io.ReadAll(body)
		var page corev1.PodList
		if err == nil {
			err = json.Unmarshal(text, &page)
		}
		if int64(len(text)) > size.Bytes && len(page.Items) > 1 && !s.ignoresLimit {
			t.Errorf("a page of %d Pods has %d bytes", len(page.Items), len(text))
		}
		for _, pod := range page.Items {
			if pod.Name != strconv.Itoa(listed) {
				return engine.Page{}, fmt.Errorf("got Pod %s, want %d", pod.Name, listed)
			}
			listed++
		}
		return engine.Page{Items: len(page.Items), Continue: page.Continue}, err
	})
	if err != nil || listed != len(s.sizes) {
		t.Errorf("listed %d of %d Pods: %v", listed, len(s.sizes), err)
	}
}

func TestPagesShrinkForLargeObjectsAndGrowBack(t *testing.T) {
	small := func(n int) []int { return make([]int, n) }
	large := func(n int) []int { return slices.Repeat([]int{10_000}, n) }
	for name, test := range map[string]struct {
		server podServer
		want   []int
	}{
		"small objects":          {podServer{sizes: small(40)}, []int{16, 16, 16}},
		"large objects":          {podServer{sizes: large(6)}, []int{16, 2, 2, 2}},
		"large among small ones": {podServer{sizes: slices.Concat(small(16), large(4), small(46))}, []int{16, 16, 2, 2, 2, 4, 8, 16, 16}},
		"one over the bound":     {podServer{sizes: []int{50_000, 0}}, []int{16, 2, 1, 1}},
		"a server without pages": {podServer{sizes: large(6), ignoresLimit: true}, []int{16, 2, 1}},
	} {
		test.server.streamAll(t, engine.PageSize{Objects: 16, Bytes: 32 << 10})
		if !slices.Equal(test.server.limits, test.want) {
			t.Errorf("%s: asked for %v, want %v", name, test.server.limits, test.want)
		}
	}
}

func TestNoMixOfSizesLosesAnObject(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		s := podServer{sizes: make([]int, random.IntN(100))}
		for i := range s.sizes {
			s.sizes[i] = 1 << random.IntN(15)
		}
		s.streamAll(t, engine.PageSize{Objects: 1 + random.Int64N(64), Bytes: 8 << 10})
	}
}

func TestPagesAndInformersKeepToPageBytes(t *testing.T) {
	for name, firstPage := range map[string]func(context.Context, *Client, metav1.ListOptions) error{
		"Pages": func(ctx context.Context, c *Client, options metav1.ListOptions) error {
			for _, err := range Pages(ctx, c.Typed().CoreV1().Pods("").List, options) {
				return err
			}
			return nil
		},
		"ListWatch": func(ctx context.Context, c *Client, options metav1.ListOptions) error {
			_, err := ListWatch(c.Typed().CoreV1().Pods(""), nil).ListWithContext(ctx, options)
			return err
		},
	} {
		s := podServer{sizes: slices.Repeat([]int{PageBytes / 8}, 9)}
		if err := firstPage(t.Context(), s.client(t), metav1.ListOptions{Limit: LargePageSize}); err != nil || !slices.Equal(s.limits, []int{500, 62, 7}) {
			t.Errorf("%s asked for %v, and got %v", name, s.limits, err)
		}
	}
}
