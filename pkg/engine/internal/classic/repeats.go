package classic

import (
	"bytes"
	"encoding/json"
	"slices"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// mayRepeat reports whether a trial on a template can show that a mutate rule
// would take effect a second time in the Pods.
func mayRepeat(in *kyvernov1.Rule, matcher *match.Rule, uses []build.Use) bool {
	// {{ @ }} counts as a read of the whole object, but reads only the field that it patches.
	others := slices.DeleteFunc(slices.Clone(uses), func(use build.Use) bool { return use.Braced && use.Text == "@" })
	return hasVariables(in.Mutate) && autogen.ReadsOnlyTemplate(readsOf(others, matcher).Paths)
}

// hasVariables reports whether a mutation may depend on the object. One that
// does not gives the same result however often it is merged.
func hasVariables(in *kyvernov1.Mutation) bool {
	text, _ := json.Marshal(in) // it was decoded from JSON
	return bytes.Contains(text, []byte("{{"))
}
