// Package report keeps one report for each resource that has results, in the API
// that its options choose.
//
// A [Writer] changes reports, and only when their results change. On every
// replica, a [Collector] brings it the results of requests once their objects are
// stored. On the leader, a [Sweeper] removes the results that no longer apply.
package report

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/results/reportapi"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

const (
	managedByLabel = reportapi.ManagedByLabel
	ownName        = reportapi.Sluice
	kyvernoName    = reportapi.Kyverno
	// managedSelector selects the reports that Sluice may update.
	managedSelector = managedByLabel + " in (" + ownName + "," + kyvernoName + ")"
)

// Cluster holds the reports and their subjects.
type Cluster interface {
	Dynamic() dynamic.Interface
	Metadata() metadata.Interface
	ResourceFor(ctx context.Context, apiVersion, kind string) (engine.APIResource, error)
	Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error)
}

// Policies gives the policies in force.
type Policies interface {
	Snapshot() *policycache.Snapshot
}

// reportKind is one of the two kinds of report.
type reportKind struct {
	*index
	kind     string
	resource schema.GroupVersionResource
}

// Writer changes reports. It is safe for concurrent use, also by several replicas.
type Writer struct {
	cluster  Cluster
	policies Policies
	options  Options
	name     string
	api      reportapi.API
	// reads paces the reads of subjects.
	reads *rate.Limiter

	namespaced, clusterWide reportKind
	lastRules               atomic.Pointer[reportedRules]
}

// NewWriter returns a writer. Until Run has listed the reports, it reads each one.
func NewWriter(cluster Cluster, policies Policies, options Options) (*Writer, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	api, _ := reportapi.Of(options.API)
	w := &Writer{
		cluster: cluster, policies: policies, options: options, name: ownName, api: api,
		reads:       rate.NewLimiter(rate.Limit(options.ReadQPS), int(options.ReadQPS)),
		namespaced:  reportKind{newIndex(), api.Namespaced.Name, api.Namespaced.Resource},
		clusterWide: reportKind{newIndex(), api.ClusterWide.Name, api.ClusterWide.Resource},
	}
	if options.KyvernoNames {
		w.name = kyvernoName
	}
	return w, nil
}

// Run follows the metadata of the reports until ctx ends.
func (w *Writer) Run(ctx context.Context) error {
	if !w.options.Enabled {
		return nil
	}
	w.awaitCRDs(ctx)
	var group sync.WaitGroup
	for _, s := range []reportKind{w.namespaced, w.clusterWide} {
		source := cluster.ListWatch(w.cluster.Metadata().Resource(s.resource), func(o *metav1.ListOptions) {
			o.LabelSelector = managedSelector
		})
		source = cluster.TransformPages(source, s.Transformer())
		reflector := cache.NewNamedReflector(s.resource.Resource, source, &metav1.PartialObjectMetadata{}, s.index, 0)
		group.Go(func() { reflector.RunWithContext(ctx) })
	}
	group.Wait()
	return nil
}

// Put enters results in the report of a stored subject, and removes those of the
// other rules that owns picks. It makes no request if that changes nothing but
// timestamps. A report that is left empty is deleted.
func (w *Writer) Put(ctx context.Context, subject engine.Ref, results []engine.Result, owns func(*engine.Rule) bool) error {
	if !w.options.Enabled || subject.UID == "" || !Reportable(subject.GroupVersionKind()) {
		return nil
	}
	return w.write(ctx, subject, w.editOf(subject, results, owns, time.Now()))
}

func (w *Writer) kindOf(subject engine.Ref) reportKind {
	if subject.Namespace == "" {
		return w.clusterWide
	}
	return w.namespaced
}

// changes reports whether the edits may change a report, as far as the index tells.
func (w *Writer) changes(subject engine.Ref, edits ...edit) bool {
	r, known := w.kindOf(subject).lookup(subject.UID)
	var before resultSet
	if r != nil {
		before = setOfDigests(r.digests)
	}
	return !known || !before.with(edits...).equal(before)
}

func (w *Writer) write(ctx context.Context, subject engine.Ref, edits ...edit) error {
	if w.options.Paused != nil && w.options.Paused() || !w.changes(subject, edits...) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, w.options.Timeout)
	defer cancel()
	r, known := w.kindOf(subject).lookup(subject.UID)
	absent := known && r == nil
	raced := func(err error) bool {
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	}
	err := backoff.Retry(raced, func() error {
		err := w.writeOnce(ctx, subject, absent, edits)
		absent = false // after a race, the report has to be read
		return err
	})
	if err != nil {
		return fmt.Errorf("writing the report of %s: %w", subject, err)
	}
	return nil
}

// writeOnce reads a report, unless it is taken to be absent, and writes it if the edits change it.
func (w *Writer) writeOnce(ctx context.Context, subject engine.Ref, absent bool, edits []edit) error {
	s, name := w.kindOf(subject), string(subject.UID)
	client := w.cluster.Dynamic().Resource(s.resource).Namespace(subject.Namespace)
	var report wgpolicy.PolicyReport // all kinds of report have the same fields
	if !absent {
		stored, err := client.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &report)
		}
		absent = apierrors.IsNotFound(err)
		if err != nil && !absent {
			return err
		}
	}
	before := setOfResults(report.Results)
	after := before.with(edits...)
	findings, digest := after.render()
	switch manager := report.Labels[managedByLabel]; {
	case absent && len(after) == 0, !absent && manager != ownName && manager != kyvernoName:
		s.forget(subject.UID)
		return nil
	case len(after) == 0:
		err := client.Delete(ctx, name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &report.ResourceVersion}})
		if err == nil {
			s.forget(subject.UID)
		}
		return err
	case after.equal(before) && digest == report.Annotations[digestAnnotation]:
		s.observe(&report)
		return nil
	}

	report.Findings = findings
	w.describe(&report, subject, digest)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&report)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: fields}
	if absent {
		object, err = client.Create(ctx, object, metav1.CreateOptions{})
	} else {
		object, err = client.Update(ctx, object, metav1.UpdateOptions{})
	}
	switch {
	case err == nil:
		s.observe(object)
	case namespaceGone(err):
		return nil // and the subject goes with it
	case absent && apierrors.IsNotFound(err):
		return w.missingCRDs()
	}
	return err
}

// describe sets the fields of a report that say what it is about, and whose it is.
func (w *Writer) describe(report *wgpolicy.PolicyReport, subject engine.Ref, digest string) {
	s := w.kindOf(subject)
	report.SetGroupVersionKind(s.resource.GroupVersion().WithKind(s.kind))
	report.Namespace, report.Name, report.ManagedFields = subject.Namespace, string(subject.UID), nil
	metav1.SetMetaDataLabel(&report.ObjectMeta, managedByLabel, w.name)
	metav1.SetMetaDataAnnotation(&report.ObjectMeta, digestAnnotation, digest)
	report.OwnerReferences = []metav1.OwnerReference{{APIVersion: subject.APIVersion, Kind: subject.Kind, Name: subject.Name, UID: subject.UID}}
	report.Scope = &corev1.ObjectReference{
		APIVersion: subject.APIVersion, Kind: subject.Kind, Namespace: subject.Namespace, Name: subject.Name, UID: subject.UID,
	}
}

func namespaceGone(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil {
		return false
	}
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || apierrors.IsNotFound(err) && status.ErrStatus.Details.Kind == "namespaces"
}
