package cluster

import (
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestMissingFrom(t *testing.T) {
	widget := schema.GroupKind{Group: "example.com", Kind: "Widget"}
	noKind := func(versions ...string) error {
		return &meta.NoKindMatchError{GroupKind: widget, SearchedVersions: versions}
	}
	forbidden := func(why string) error {
		return apierrors.NewForbidden(schema.GroupResource{Resource: "things"}, "a", errors.New(why))
	}
	noNamespace := apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "shop")
	for name, c := range map[string]struct {
		err  error
		want []Missing
	}{
		"no error":              {nil, nil},
		"only the words":        {errors.New(noNamespace.Error()), nil},
		"a kind":                {noKind("v1"), []Missing{{Kind: widget.WithVersion("v1")}}},
		"a kind in no version":  {noKind(), []Missing{{Kind: widget.WithVersion("")}}},
		"a kind in any version": {noKind("*"), []Missing{{Kind: widget.WithVersion("")}}},
		"a wrapped namespace":   {fmt.Errorf("create: %w", noNamespace), []Missing{{Namespace: "shop"}}},
		"another object":        {apierrors.NewNotFound(schema.GroupResource{Resource: "secrets"}, "a"), nil},
		"another group's namespaces": {
			apierrors.NewNotFound(schema.GroupResource{Group: "example.com", Resource: "namespaces"}, "a"), nil,
		},
		"a right in a namespace": {
			forbidden(`User "u" cannot update resource "deployments/scale" in API group "apps" in the namespace "shop"`),
			[]Missing{{Right: authorizationv1.ResourceAttributes{Verb: "update", Group: "apps", Resource: "deployments", Subresource: "scale", Namespace: "shop"}}},
		},
		"a right in the cluster": {
			forbidden(`User "u" cannot list resource "nodes" in API group "" at the cluster scope`),
			[]Missing{{Right: authorizationv1.ResourceAttributes{Verb: "list", Resource: "nodes"}}},
		},
		"a quota":                   {forbidden("exceeded quota"), nil},
		"a right's words elsewhere": {apierrors.NewBadRequest(`cannot list resource "nodes" in API group ""`), nil},
		"several, each once": {
			errors.Join(noNamespace, fmt.Errorf("%w and %w", noKind("v1"), noNamespace)),
			[]Missing{{Namespace: "shop"}, {Kind: widget.WithVersion("v1")}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, MissingFrom(c.err)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
