package migrate

import (
	"maps"
	"testing"
)

func TestMissingGuards(t *testing.T) {
	type annotations = map[string]string
	const both = "Prune=false,Delete=false"
	argo := func(options string) annotations { return annotations{argoSyncOptions: options, fluxPrune: "disabled"} }
	tests := map[string]struct{ has, want annotations }{
		"no annotations": {nil, argo(both)},
		"a CRD of Helm's": {
			annotations{"meta.helm.sh/release-name": "kyverno", "meta.helm.sh/release-namespace": "kyverno"},
			annotations{argoSyncOptions: both, fluxPrune: "disabled", keepAnnotation: keep},
		},
		"other options":            {argo("Replace=true, PruneLast=true,"), annotations{argoSyncOptions: "Replace=true,PruneLast=true," + both}},
		"one of the two options":   {argo("Delete=false"), annotations{argoSyncOptions: "Delete=false,Prune=false"}},
		"contrary options":         {argo("Prune=confirm,Delete=true"), annotations{argoSyncOptions: both}},
		"both options, with space": {argo("Delete=false, Prune=false"), nil},
		"pruning enabled for Flux": {annotations{argoSyncOptions: both, fluxPrune: "enabled"}, annotations{fluxPrune: "disabled"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got := annotations{}
			for _, g := range missingGuards(test.has) {
				got[g.key] = g.value
			}
			if !maps.Equal(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}
