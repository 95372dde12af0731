package htmlreport

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/results/reportapi"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

// Cluster holds the reports.
type Cluster interface {
	Dynamic() dynamic.Interface
	ResourceFor(ctx context.Context, apiVersion, kind string) (engine.APIResource, error)
}

// Read adds the reports of the page's Namespace, or else of the whole cluster, whichever
// engine wrote them and in whichever API. It tells progress how many results it has.
// An API that the user may not read is left out with a warning, unless no other is left.
func (p *Page) Read(ctx context.Context, c Cluster, progress func(results int)) (warnings []error, _ error) {
	found := reportSet{progress: progress, managed: map[types.NamespacedName]int{}}
	served := 0
	for _, api := range reportapi.All() {
		if _, err := c.ResourceFor(ctx, api.Namespaced.Resource.GroupVersion().String(), api.Namespaced.Name); meta.IsNoMatchError(err) {
			continue
		}
		served++
		err := found.read(ctx, c.Dynamic(), api.Namespaced, p.Namespace)
		if apierrors.IsForbidden(err) {
			warnings = append(warnings, err)
			continue
		}
		if err == nil && p.Namespace == "" {
			err = found.read(ctx, c.Dynamic(), api.ClusterWide, "")
		}
		if err != nil {
			return nil, err
		}
	}
	switch served {
	case 0:
		return nil, errors.New("the cluster does not serve policyreports.wgpolicyk8s.io or reports.openreports.io; is Sluice installed?")
	case len(warnings):
		return nil, warnings[0]
	}
	for _, report := range found.reports {
		p.add(report)
	}
	return warnings, nil
}

// reportSet gathers reports. Kyverno leaves its old reports behind when it changes
// API, so of two on one object that it or Sluice wrote, only the newer is kept.
type reportSet struct {
	reports []*wgpolicy.PolicyReport
	// managed gives the index of each report of Sluice's or Kyverno's.
	managed  map[types.NamespacedName]int
	results  int
	progress func(results int)
}

func (s *reportSet) read(ctx context.Context, client dynamic.Interface, kind reportapi.Kind, namespace string) error {
	for object, err := range cluster.Objects(ctx, client.Resource(kind.Resource).Namespace(namespace), cluster.PageSize) {
		if err != nil {
			return fmt.Errorf("list %s: %w", kind.Resource.GroupResource(), err)
		}
		var report wgpolicy.PolicyReport
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &report); err != nil {
			return fmt.Errorf("read %s %s: %w", object.GetKind(), object.GetName(), err)
		}
		// An openreports.io report may name one source for all its results.
		source, _ := object.Object["source"].(string)
		for i := range report.Results {
			report.Results[i].Source = cmp.Or(report.Results[i].Source, source)
		}
		s.add(&report)
		s.results += len(report.Results)
		s.progress(s.results)
	}
	return nil
}

func (s *reportSet) add(report *wgpolicy.PolicyReport) {
	if manager := report.Labels[reportapi.ManagedByLabel]; manager == reportapi.Sluice || manager == reportapi.Kyverno {
		name := types.NamespacedName{Namespace: report.Namespace, Name: report.Name}
		if i, seen := s.managed[name]; seen {
			if lastFound(report) >= lastFound(s.reports[i]) {
				s.reports[i] = report
			}
			return
		}
		s.managed[name] = len(s.reports)
	}
	report.ManagedFields = nil
	s.reports = append(s.reports, report)
}

// lastFound returns the time of a report's newest result, in seconds.
func lastFound(report *wgpolicy.PolicyReport) (seconds int64) {
	for i := range report.Results {
		seconds = max(seconds, report.Results[i].Timestamp.Seconds)
	}
	return seconds
}
