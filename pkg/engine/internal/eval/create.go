package eval

import (
	"fmt"
	"net/http"
	"path"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Create posts an object, if the current policy may write there. Sluice's own Cluster sends
// every POST as a dry run. Any other is asked to during a dry run.
func (s *State) Create(resource APIResource, namespace string, object []byte) (Loaded, error) {
	api := resource.Resource.GroupVersion()
	if err := s.Confine(Ref{APIVersion: api.String(), Kind: resource.Kind.Kind, Namespace: namespace}); err != nil {
		return Loaded{}, err
	}
	// Only the namespace is a policy's text. The rest of the path is discovery's.
	target := path.Join("/apis", api.String())
	if api.Group == "" {
		target = path.Join("/api", api.Version)
	}
	if resource.Namespaced {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return Loaded{}, refusal(fmt.Sprintf("a %s needs a valid namespace, not %.100q", resource.Kind.Kind, namespace))
		}
		target = path.Join(target, "namespaces", namespace)
	}
	target = path.Join(target, resource.Resource.Resource)
	if s.DryRun {
		target += "?dryRun=All"
	}
	call := Call{Method: http.MethodPost, Path: target, Body: object}
	return s.fetchAlone(func(f fetch) error { return f.call(s.cluster, call) })
}
