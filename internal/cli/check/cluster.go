package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

var kyvernoKinds = engine.KindSelector{Group: "*kyverno.io", Version: "*", Kind: "*"}

// Options say where the two engines are.
type Options struct {
	// Namespace is where Sluice is installed, or will be.
	Namespace string
	// ConfigMap is Kyverno's. If it is zero, Kyverno's Deployment names it.
	ConfigMap types.NamespacedName
}

// Blockers returns what stands in the way of moving a cluster to the Sluice in a
// namespace, each as a sentence for the user. It only reads.
func Blockers(ctx context.Context, client *cluster.Client, namespace string) ([]string, error) {
	report, err := Cluster(ctx, client, Options{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	return report.Blocking(false), nil
}

// Cluster says what would change if Sluice took Kyverno's place. It only reads. The error
// is for a cluster that does not say what it serves; other faults are in the report.
func Cluster(ctx context.Context, client *cluster.Client, options Options) (*Report, error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	r := newReport()
	found, err := handover.Find(ctx, client.Typed())
	r.addUnreadable(err)
	r.kyverno = releaseOf(cmp.Or(found, &handover.Installation{}), options.ConfigMap.Namespace)
	sluice, err := readInstalled(ctx, client.Typed(), options.Namespace)
	r.addUnreadable(err)
	r.allowed, err = cluster.ParseAllowlist(sluice.list("http-allowed-hosts"))
	r.addUnreadable(err)

	objects := r.addStored(ctx, client, catalog)
	r.readSettings(ctx, client, cmp.Or(options.ConfigMap, r.kyverno.configMap()))
	r.checkCalls(objects)
	r.checkExceptionNamespace(sluice)
	r.checkRegistries(objects, sluice)

	var needs []need
	for _, object := range objects {
		needs = append(needs, needsOf(object, catalog)...)
	}
	r.addUnreadable(r.checkRights(ctx, client, r.kyverno, sluice, needs))
	r.NativePolicies, err = NativePolicies(ctx, client)
	r.addUnreadable(err)
	return r, nil
}

// addStored checks the stored objects of every Kyverno kind that the cluster serves, and returns them.
func (r *Report) addStored(ctx context.Context, client *cluster.Client, catalog *cluster.Catalog) (all []*unstructured.Unstructured) {
	for _, served := range preferred(catalog, kyvernoKinds) {
		apiVersion, kind := served.Kind.ToAPIVersionAndKind()
		if !enforced(load.Classify(apiVersion, kind)) {
			continue
		}
		objects, err := client.List(ctx, engine.Ref{APIVersion: apiVersion, Kind: kind}, nil)
		if err != nil {
			r.addUnreadable(fmt.Errorf("list %s: %w", served.Resource.GroupResource(), err))
		}
		for i := range objects {
			r.add(manifest.Document{Object: &objects[i]})
			all = append(all, &objects[i])
		}
	}
	r.checkExceptions("")
	slices.SortStableFunc(r.Objects, func(a, b Object) int { return cmp.Compare(a.Kind, b.Kind) })
	return all
}

// readSettings translates Kyverno's ConfigMap and its flags.
func (r *Report) readSettings(ctx context.Context, client *cluster.Client, configMap types.NamespacedName) {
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
	if len(r.kyverno.deployments) == 0 {
		r.Settings.note("Kyverno's flags", "not read, since it has no Deployment in this cluster")
		return
	}
	r.Settings.translateFlags(r.kyverno.flags())
	r.Settings.noteAbsent(r.kyverno)
	r.Settings.notePod(r.kyverno.pod(handover.Admission))
}

// checkExceptionNamespace blocks on stored exceptions that only one of the engines honours.
func (r *Report) checkExceptionNamespace(sluice *installed) {
	honoured := exceptionNamespace(r.kyverno.flags())
	lost, gained, ignored := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, o := range r.Objects {
		if load.Classify(o.APIVersion, o.Kind) != load.Exception {
			continue
		}
		switch before, after := honoured == "*" || honoured == o.Namespace, sluice.honours(o.Namespace); {
		case before && !after:
			lost.Insert(o.Namespace)
		case !before && after:
			gained.Insert(o.Namespace)
		case !before:
			ignored.Insert(o.Namespace)
		}
	}
	if len(lost) > 0 {
		r.block(true, "Sluice would ignore the PolicyExceptions in %s, which Kyverno honours; set --exception-namespace=%s", some(sets.List(lost)), shellWord(honoured))
	}
	if len(gained) > 0 && len(r.kyverno.deployments) > 0 {
		r.Settings.note("PolicyExceptions", "Sluice will honour those in %s, which Kyverno ignores", strings.Join(sets.List(gained), ", "))
	}
	if len(ignored) > 0 {
		r.Settings.note("PolicyExceptions", "those in %s are ignored unless you add --exception-namespace", strings.Join(sets.List(ignored), ", "))
	}
}

// checkRegistries blocks if policies consult registries, and Sluice lacks what Kyverno reaches them with.
func (r *Report) checkRegistries(objects []*unstructured.Unstructured, sluice *installed) {
	if !slices.ContainsFunc(objects, consultsRegistries) {
		return
	}
	for _, flag := range r.Settings.Flags {
		name, _, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		essential := name == "registry-secrets" || name == "tuf-mirror" || name == "registry-allow-insecure"
		if essential && !slices.ContainsFunc(sluice.list(name), func(value string) bool { return value != "false" }) {
			r.block(true, "policies consult image registries, and Sluice lacks Kyverno's setting for them; add %s", flag)
		}
	}
}

func consultsRegistries(object *unstructured.Unstructured) bool {
	program, err := engine.New(nil, engine.Options{}).Compile(object)
	return err == nil && slices.ContainsFunc(program.Rules, func(rule *engine.Rule) bool {
		return rule.Type == engine.VerifyImages || slices.ContainsFunc(rule.Lookups, func(name string) bool { return strings.HasPrefix(name, "image") })
	})
}
