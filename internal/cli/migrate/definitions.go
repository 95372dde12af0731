package migrate

import (
	"context"
	"fmt"
	"strings"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/pkg/engine"
)

// workKinds are the kinds in which Kyverno's controllers keep their work. Sluice needs
// none of them, so their CRDs go when Kyverno is uninstalled.
var workKinds = map[handover.Role][]struct{ group, kind, resource string }{
	handover.Background: {{"kyverno.io", "UpdateRequest", "updaterequests"}},
	handover.Reports: {
		{"reports.kyverno.io", "EphemeralReport", "ephemeralreports"},
		{"reports.kyverno.io", "ClusterEphemeralReport", "clusterephemeralreports"},
	},
}

// applyWorkDefinitions tells how to get the CRDs of the workKinds, and no others.
const applyWorkDefinitions = `helm template kyverno kyverno/kyverno --version VERSION | ` +
	`yq 'select(.metadata.name == "updaterequests.kyverno.io" or .spec.group == "reports.kyverno.io")' | kubectl apply --server-side -f -`

// missingDefinitions returns a blocker for each controller that is to run, and could do no work.
func (m *mover) missingDefinitions(ctx context.Context, controllers []handover.Controller) ([]string, error) {
	catalog, err := m.client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var blockers []string
	for _, c := range controllers {
		var missing []string
		for _, work := range workKinds[c.Role] {
			if len(catalog.Resolve(engine.KindSelector{Group: work.group, Version: "*", Kind: work.kind})) == 0 {
				missing = append(missing, work.resource+"."+work.group)
			}
		}
		if isScaledUp(c) && len(missing) > 0 {
			blockers = append(blockers, fmt.Sprintf("%s needs %s, which the cluster does not serve", c.Name, strings.Join(missing, " and ")))
		}
	}
	if len(blockers) > 0 {
		blockers = append(blockers, "apply the missing CRDs from Kyverno's chart: "+applyWorkDefinitions)
	}
	return blockers, nil
}
