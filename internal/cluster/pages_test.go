package cluster

import (
	"context"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
