package cluster

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

func TestPagesResumeOnlyIfTheServerOffersAToken(t *testing.T) {
	for offered, want := range map[string][]string{
		"fresh": {"first", "last"},
		"":      {"first", "too old"},
	} {
		list := func(_ context.Context, options metav1.ListOptions) (*metav1.ListMeta, error) {
			switch options.Continue {
			case "":
				return &metav1.ListMeta{ResourceVersion: "first", Continue: "expired"}, nil
			case "fresh":
				return &metav1.ListMeta{ResourceVersion: "last"}, nil
			}
			err := apierrors.NewResourceExpired("too old")
			err.ErrStatus.Continue = offered
			return nil, err
		}
		var got []string
		for page, err := range Pages(t.Context(), list, metav1.ListOptions{Limit: 1}) {
			if err != nil {
				got = append(got, err.Error())
			} else {
				got = append(got, page.ResourceVersion)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("with the token %q: got %q, want %q", offered, got, want)
		}
	}
}

func TestObjectsWhereMissesNoneBetweenPagesOfTwoSizes(t *testing.T) {
	const stored = 3 * LargePageSize
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		first, _ := strconv.Atoi(r.FormValue("continue"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		page := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadataList"}}
		for i := first; i < min(first+limit, stored); i++ {
			page.Items = append(page.Items, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i)}})
		}
		if first+limit < stored {
			page.Continue = strconv.Itoa(first + limit)
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(page); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	config := &rest.Config{Host: server.URL, QPS: -1}
	pods := schema.GroupVersionResource{Version: "v1", Resource: "pods"}

	want := []string{"0", "249", "250", "499", "1200", "1499"}
	wanted := func(object metav1.Object) bool { return slices.Contains(want, object.GetName()) }
	var got []string
	for object, err := range ObjectsWhere(t.Context(), dynamic.NewForConfigOrDie(config).Resource(pods), metadata.NewForConfigOrDie(config).Resource(pods), wanted) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, object.GetName())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
