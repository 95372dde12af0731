package cluster

import (
	"regexp"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Missing is something that a call needed, and that the cluster lacked. Exactly
// one of its fields is set.
type Missing struct {
	// Kind is one that is not served. Its version is empty if any would do.
	Kind schema.GroupVersionKind
	// Namespace is one that does not exist.
	Namespace string
	// Right is one that the caller has not been granted.
	Right authorizationv1.ResourceAttributes
}

// refusedRight reads the API server's refusal, whose text is all that names the verb.
var refusedRight = regexp.MustCompile(`cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`)

// MissingFrom returns what an error and all that it wraps say is missing, each once.
func MissingFrom(err error) []Missing {
	var causes []error
	switch err := err.(type) { //nolint:errorlint // errors.As would stop at the first of several causes
	case *meta.NoKindMatchError:
		version := ""
		if len(err.SearchedVersions) > 0 && err.SearchedVersions[0] != "*" {
			version = err.SearchedVersions[0]
		}
		return []Missing{{Kind: err.GroupKind.WithVersion(version)}}
	case apierrors.APIStatus:
		return missingFromStatus(err.Status())
	case interface{ Unwrap() error }:
		causes = []error{err.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = err.Unwrap()
	}
	var all []Missing
	for _, cause := range causes {
		for _, missing := range MissingFrom(cause) {
			if !slices.Contains(all, missing) {
				all = append(all, missing)
			}
		}
	}
	return all
}

func missingFromStatus(status metav1.Status) []Missing {
	details := status.Details
	if status.Reason == metav1.StatusReasonNotFound && details != nil && details.Group == "" && details.Kind == "namespaces" {
		return []Missing{{Namespace: details.Name}}
	}
	match := refusedRight.FindStringSubmatch(status.Message)
	if status.Reason != metav1.StatusReasonForbidden || match == nil {
		return nil
	}
	resource, subresource, _ := strings.Cut(match[2], "/")
	return []Missing{{Right: authorizationv1.ResourceAttributes{
		Verb: match[1], Resource: resource, Subresource: subresource, Group: match[3], Namespace: match[4],
	}}}
}
