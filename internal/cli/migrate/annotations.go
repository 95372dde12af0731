package migrate

import (
	"slices"
	"strings"
)

const (
	argoSyncOptions = "argocd.argoproj.io/sync-options"
	fluxPrune       = "kustomize.toolkit.fluxcd.io/prune"
)

// guard is an annotation that tells a tool not to delete an object.
type guard struct {
	tool, key, value string
}

// missingGuards returns what to set on a CRD that has the given annotations.
// Argo CD does not always mark the CRDs that it manages, and its annotation and Flux's
// are harmless without the tools. So every CRD gets those two.
func missingGuards(annotations map[string]string) []guard {
	guards := []guard{
		{"Argo CD", argoSyncOptions, withoutPruning(annotations[argoSyncOptions])},
		{"Flux", fluxPrune, "disabled"},
	}
	if appendRelease(nil, annotations) != nil {
		guards = append(guards, guard{"Helm", keepAnnotation, keep})
	}
	return slices.DeleteFunc(guards, func(g guard) bool { return annotations[g.key] == g.value })
}

// withoutPruning sets Prune=false and Delete=false in Argo CD's sync options.
// The first is for a CRD that leaves Git, and the second for an Application that is deleted.
// Another value of either is replaced, so that the list does not contradict itself.
func withoutPruning(list string) string {
	var options []string
	for option := range strings.SplitSeq(list, ",") {
		if option = strings.TrimSpace(option); option != "" {
			options = append(options, option)
		}
	}
	before := slices.Clone(options)
	for _, name := range []string{"Prune=", "Delete="} {
		off := name + "false"
		options = slices.DeleteFunc(options, func(option string) bool { return strings.HasPrefix(option, name) && option != off })
		if !slices.Contains(options, off) {
			options = append(options, off)
		}
	}
	if slices.Equal(options, before) {
		return list
	}
	return strings.Join(options, ",")
}
