// Package status reads what an installation of Sluice has stored about itself:
// the status of policies, and the background work that is unfinished.
package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/work/catchup"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// Overview is the state of an installation at one time.
type Overview struct {
	Time      time.Time `json:"time"`
	Namespace string    `json:"namespace"`
	// Leader is empty if no replica leads, and nil if the user may not know.
	Leader *string `json:"leader,omitempty"`
	// Policies are sorted by namespace and name.
	Policies []Policy `json:"policies"`
	// ViolatedRules has the most violated first.
	ViolatedRules []Rule `json:"violatedRules"`
	// Exceptions are sorted by namespace and name.
	Exceptions []*Exception `json:"exceptions"`
	// Work has the failed first, and then the oldest.
	Work []Work `json:"work"`
	// CatchUp is nil if the user may not know, or no leader has recorded it yet.
	CatchUp *catchup.Progress `json:"catchUp,omitempty"`
	// Handover is nil until ReadHandover has found one.
	Handover *Handover `json:"handover,omitempty"`
	// Errors name what is missing from the above.
	Errors []string `json:"errors"`
}

// Cluster is what Read reads from.
type Cluster interface {
	Dynamic() dynamic.Interface
	Typed() kubernetes.Interface
}

// Read returns the overview of the installation in a namespace. What the user may
// not list is left out, and named in Errors.
func Read(ctx context.Context, cluster Cluster, namespace string, now time.Time) (*Overview, error) {
	o := &Overview{Time: now.UTC().Truncate(time.Second), Namespace: namespace, Policies: []Policy{}, ViolatedRules: []Rule{}, Errors: []string{}}
	installed := false
	for _, kind := range kinds.Policies() {
		served, err := list(ctx, o, cluster.Dynamic(), kind.Resource, "", func(stored *storedPolicy) { o.addPolicy(kind.Name, stored) })
		if err != nil {
			return nil, err
		}
		installed = installed || served
	}
	if !installed {
		return nil, errors.New("the cluster serves no kind of policy; is Sluice installed?")
	}
	slices.SortFunc(o.Policies, func(a, b Policy) int { return a.compare(b.Key) })
	slices.SortFunc(o.ViolatedRules, func(a, b Rule) int {
		return cmp.Or(cmp.Compare(b.ViolationCount, a.ViolationCount), a.Policy.compare(b.Policy), cmp.Compare(a.Name, b.Name))
	})

	if err := o.readExceptions(ctx, cluster.Dynamic()); err != nil {
		return nil, err
	}

	work := backlog{}
	served, err := list(ctx, o, cluster.Dynamic(), sluicev1.UpdateRequestResource, namespace, work.add)
	if err != nil {
		return nil, err
	}
	if !served {
		o.Errors = append(o.Errors, "the cluster serves no UpdateRequests; is Sluice installed?")
	}
	o.Work = work.summarize(o.Policies)

	// The view role does not cover Leases, and the rest is of use without.
	if leader, err := replica.Leader(ctx, cluster.Typed().CoordinationV1().Leases(namespace), now); err == nil {
		o.Leader = &leader
	} else if !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("read the leader's Lease: %w", err)
	}
	o.CatchUp, err = catchup.ReadProgress(ctx, cluster.Typed().CoordinationV1().Leases(namespace))
	if err != nil && !apierrors.IsForbidden(err) {
		o.Errors = append(o.Errors, err.Error())
	}
	return o, nil
}

func list[T any](ctx context.Context, o *Overview, client dynamic.Interface, resource schema.GroupVersionResource, namespace string, visit func(*T)) (served bool, err error) {
	for object, err := range cluster.Objects(ctx, client.Resource(resource).Namespace(namespace), cluster.PageSize) {
		switch {
		case apierrors.IsNotFound(err):
			return false, nil
		case apierrors.IsForbidden(err):
			o.Errors = append(o.Errors, err.Error())
			return true, nil
		case err != nil:
			return false, fmt.Errorf("list %s: %w", resource.GroupResource(), err)
		}
		var typed T
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
			o.Errors = append(o.Errors, fmt.Sprintf("%s %s: %v", object.GetKind(), object.GetName(), err))
			continue
		}
		visit(&typed)
	}
	return true, nil
}
