package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

// Blockers returns what stands in the way of moving a cluster to the Sluice in a
// namespace, each as a sentence for the user. It only reads.
func Blockers(ctx context.Context, client *cluster.Client, namespace string) ([]string, error) {
	report, err := CheckCluster(ctx, client, types.NamespacedName{Namespace: "kyverno", Name: "kyverno"})
	if err != nil {
		return nil, err
	}
	return report.blockers(), nil
}

// CheckCluster checks the stored objects of every Kyverno kind that a cluster
// serves, and translates Kyverno's ConfigMap. It only reads. The error is for a
// cluster that does not say what it serves; other faults are in the report.
func CheckCluster(ctx context.Context, client *cluster.Client, configMap types.NamespacedName) (*Report, error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	r := newReport()
	seen := sets.New[schema.GroupKind]()
	for _, served := range catalog.Resolve(engine.KindSelector{Group: "*kyverno.io", Version: "*", Kind: "*"}) {
		apiVersion, kind := served.Kind.ToAPIVersionAndKind()
		// The preferred version comes first, and holds the objects of all.
		if !enforced(load.Classify(apiVersion, kind)) || seen.Has(served.Kind.GroupKind()) {
			continue
		}
		seen.Insert(served.Kind.GroupKind())
		objects, err := client.List(ctx, engine.Ref{APIVersion: apiVersion, Kind: kind}, nil)
		if err != nil {
			r.addUnreadable(fmt.Errorf("list %s: %w", served.Resource.GroupResource(), err))
		}
		for i := range objects {
			r.add(manifest.Document{Object: &objects[i]})
		}
	}
	slices.SortStableFunc(r.Objects, func(a, b Object) int { return cmp.Compare(a.Kind, b.Kind) })

	r.Settings = &Settings{Flags: []string{}, Notes: []Note{}}
	switch stored, err := client.Typed().CoreV1().ConfigMaps(configMap.Namespace).Get(ctx, configMap.Name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		r.Settings.note("ConfigMap "+configMap.String(), "not found; name Kyverno's with --kyverno-configmap")
	case err != nil:
		r.addUnreadable(fmt.Errorf("read ConfigMap %s: %w", configMap, err))
	default:
		r.Settings = Translate(stored.Data)
		r.Settings.ConfigMap = configMap.String()
	}
	r.noteExceptions()
	return r, nil
}

// noteExceptions leaves the flag to the user, since Kyverno may have been
// ignoring some of the exceptions that are stored.
func (r *Report) noteExceptions() {
	namespaces := sets.New[string]()
	for _, o := range r.Objects {
		if load.Classify(o.APIVersion, o.Kind) == load.Exception {
			namespaces.Insert(o.Namespace)
		}
	}
	if len(namespaces) > 0 {
		r.Settings.note("PolicyExceptions", "stored in %s, and ignored unless you add --exception-namespace; Kyverno's value is its own flag --exceptionNamespace",
			strings.Join(sets.List(namespaces), ", "))
	}
}
