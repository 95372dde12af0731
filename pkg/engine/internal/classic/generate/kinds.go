package generate

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Kinds returns the kinds that a rule names without variables, each once.
func Kinds(in *kyvernov1.Generation) []eval.Ref {
	var kinds []eval.Ref
	add := func(apiVersion, kind string) {
		ref := eval.Ref{APIVersion: apiVersion, Kind: kind}
		if kind != "" && !strings.Contains(apiVersion+kind, "{{") && !slices.Contains(kinds, ref) {
			kinds = append(kinds, ref)
		}
	}
	collect := func(p *kyvernov1.GeneratePattern) {
		if p.CloneList == nil {
			add(p.APIVersion, cmp.Or(kindOfData(p), p.Kind))
			return
		}
		for _, text := range p.CloneList.Kinds {
			add(SplitKind(text))
		}
	}
	if len(in.ForEach) == 0 {
		collect(&in.GeneratePattern)
	}
	for i := range in.ForEach {
		collect(&in.ForEach[i].GeneratePattern)
	}
	return kinds
}

// kindOfData returns the kind field within a rule's data, which overrides the
// rule's own kind.
func kindOfData(p *kyvernov1.GeneratePattern) string {
	var body map[string]json.RawMessage
	var kind string
	if p.Data == nil || json.Unmarshal(p.Data.Raw, &body) != nil || json.Unmarshal(body["kind"], &kind) != nil {
		return ""
	}
	return kind
}

// SplitKind splits an entry of cloneList.kinds, such as apps/v1/Deployment.
func SplitKind(text string) (apiVersion, kind string) {
	i := strings.LastIndexByte(text, '/')
	return text[:max(i, 0)], text[i+1:]
}

// CopiesLists reports whether a rule has a cloneList, and makes no copy in another way.
func CopiesLists(in *kyvernov1.Generation) bool {
	lists, single := in.CloneList != nil, in.Clone != nil
	for _, entry := range in.ForEach {
		lists = lists || entry.CloneList != nil
		single = single || entry.Clone != nil
	}
	return lists && !single
}
