package migrate

import (
	"strings"
	"testing"

	"sluice.dev/sluice/internal/cluster/handover"
)

func TestTheWayBackNeedsTheCRDsOfKyvernosWork(t *testing.T) {
	served := map[string]string{
		"/apis": `{"groups": [
			{"name": "kyverno.io", "versions": [{"groupVersion": "kyverno.io/v2", "version": "v2"}]},
			{"name": "reports.kyverno.io", "versions": [{"groupVersion": "reports.kyverno.io/v1", "version": "v1"}]}]}`,
		"/apis/kyverno.io/v2": `{"groupVersion": "kyverno.io/v2", "resources": [{"name": "updaterequests", "kind": "UpdateRequest"}]}`,
		"/apis/reports.kyverno.io/v1": `{"groupVersion": "reports.kyverno.io/v1", "resources": [
			{"name": "ephemeralreports", "kind": "EphemeralReport"}, {"name": "clusterephemeralreports", "kind": "ClusterEphemeralReport"}]}`,
	}
	for name, test := range map[string]struct {
		worker  handover.Role
		replies map[string]string
		want    string
	}{
		"a background controller without its CRD": {handover.Background, nil, "needs updaterequests.kyverno.io,"},
		"a reports controller without its CRDs":   {handover.Reports, nil, "needs ephemeralreports.reports.kyverno.io and clusterephemeralreports.reports.kyverno.io,"},
		"a background controller with its CRD":    {handover.Background, served, ""},
		"a reports controller with its CRDs":      {handover.Reports, served, ""},
		"a controller that needs none":            {handover.Cleanup, nil, ""},
	} {
		server := &apiServer{
			state:    handover.State{Phase: handover.HandingBack},
			replicas: map[handover.Role]int32{handover.Admission: 1, test.worker: 1},
			replies:  test.replies,
		}
		plan, err := ToKyverno(t.Context(), server.client(t), testOptions)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(plan.Blockers, "\n"); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: the blockers are %q, want %q", name, got, test.want)
		}
	}
}
