// Package apply makes the writes of background work, one object at a time, and
// says what became of each.
package apply

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/clip"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/engine"
)

// Cluster is what is read and written.
type Cluster interface {
	engine.Cluster
	Dynamic() dynamic.Interface
}

// Applier writes for one policy.
type Applier struct {
	Cluster Cluster
	// Namespace, if set, is the only one that may be touched.
	Namespace string
	// DryRun has the API server check each write, and store none.
	DryRun bool
	// RedactValues keeps values that the API server quotes out of messages, since
	// they may have come from a Secret.
	RedactValues bool
	// Key keys what entries record of their objects' content.
	Key records.HashKey
	// Observer, unless it is nil, is told of each write.
	Observer Observer
}

// Change is what became of one generated object.
type Change struct {
	inventory.Change
	// Err is set if the work must be tried again.
	Err error
	// Decision is set for an object that was pruned or abandoned, or was to be.
	Decision fate.Decision
	// Before and After are set in a dry run, where there is such an object.
	Before, After *unstructured.Unstructured
}

// entryMessageBytes is short because an inventory holds a message for each object.
const entryMessageBytes = 256

func (a Applier) changed(entry inventory.Entry, outcome inventory.Outcome, before, after *unstructured.Unstructured) Change {
	entry.Message = ""
	change := Change{Change: inventory.Change{Entry: entry, Outcome: outcome}}
	if a.DryRun {
		change.Before, change.After = before, after
	}
	return change
}

func (a Applier) failed(entry inventory.Entry, outcome inventory.Outcome, err error) Change {
	ref := engine.Ref(entry.ObjectReference)
	err = a.redact(ref, err)
	entry.Message = clip.After(err.Error(), entryMessageBytes)
	return Change{Change: inventory.Change{Entry: entry, Outcome: outcome}, Err: fmt.Errorf("%s: %w", ref, err)}
}

// redact reduces a refusal that may quote Secret values to its reason and fields.
func (a Applier) redact(ref engine.Ref, err error) error {
	var status apierrors.APIStatus
	if !a.RedactValues && !IsSecret(ref) || !errors.As(err, &status) || !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) {
		return err
	}
	faults := []string{"the API server refused it (values are withheld)"}
	if details := status.Status().Details; details != nil {
		for _, cause := range details.Causes {
			faults = append(faults, strings.TrimSpace(cause.Field+" "+string(cause.Type)))
		}
	}
	return errors.New(strings.Join(faults, "; "))
}

// IsSecret reports whether ref names a Secret.
func IsSecret(ref engine.Ref) bool { return ref.APIVersion == "v1" && ref.Kind == "Secret" }

// objects returns the client for ref's kind and namespace.
func (a Applier) objects(ctx context.Context, ref engine.Ref) (dynamic.ResourceInterface, error) {
	resource, err := a.Cluster.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	switch {
	case err != nil:
		return nil, err
	case a.Namespace != "" && (!resource.Namespaced || ref.Namespace != a.Namespace):
		return nil, fmt.Errorf("a policy in namespace %s cannot reach outside it", a.Namespace)
	case !resource.Namespaced:
		ref.Namespace = ""
	case ref.Namespace == "" && ref.Name != "":
		return nil, errors.New("the kind is namespaced, and no namespace is given")
	}
	objects := a.Cluster.Dynamic().Resource(resource.Resource).Namespace(ref.Namespace)
	if a.Observer == nil || a.DryRun {
		return objects, nil
	}
	return observed{objects, a.Observer, resource.Resource.GroupResource(), ref.Namespace}, nil
}

func (a Applier) dryRun() []string {
	if a.DryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}

// get returns nil for an object that does not exist.
func get(ctx context.Context, objects dynamic.ResourceInterface, name string) (*unstructured.Unstructured, error) {
	live, err := objects.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// refused reports whether an error proves that a write did not happen.
func refused(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Code < http.StatusInternalServerError
}
