package merge

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// In these parts of a Pod's spec, N stands for any name and V for any number.
var (
	draftEntries = []string{
		`{name: N, image: iV}`, `{name: N, image: null}`, `{name: N}`, `{name: N, $patch: delete}`, `{name: N, $patch: replace, image: iV}`,
		`{(name): N, image: iV}`, `{name: N, +(image): iV}`, `{name: N, (image): iV, tty: true}`, `{(name): "N*", +(stdin): true}`,
		`{(name): "N | N", image: iV}`, `{(name): "!N", image: iV}`, `{<(image): iV}`, `{<(name): N}`, `{(name): N, resources: {+(x): V}}`,
		`{name: N, env: [{name: N, value: vV}]}`, `{name: N, env: [{(name): N, value: vV}]}`, `{name: N, env: [{name: N, $patch: delete}]}`,
		`{name: N, ports: [{containerPort: V}, {containerPort: V, protocol: UDP}]}`, `{name: N, args: [aV]}`, `{name: N, resources: {$patch: delete}}`,
	}
	draftSpecs = []string{
		`containers: [E]`, `containers: [E]`, `containers: [E]`, `containers: [E, E]`, `containers: [E, E, E], volumes: [{name: N}]`,
		`(containers): [{image: iV}], hostname: N`, `+(containers): [E], containers: [E]`, `nodeSelector: {N: vV}`, `nodeSelector: {N: null}`,
		`nodeSelector: {+(N): vV}`, `nodeSelector: {$patch: delete}`, `topologySpreadConstraints: [{topologyKey: N, maxSkew: V}]`,
	}
	rareDraftSpecs = []string{
		`containers: null`, `containers: []`, `containers: [{$patch: replace}, E]`, `containers: [{$patch: delete}]`, `containers: [{image: iV}]`,
		`containers: {N: V}`, `$patch: replace, containers: [E]`, `containers: [{name: N, env: V}]`,
	}
)

func fillAtRandom(random *rand.Rand, text string) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var filled strings.Builder
	for _, r := range text {
		switch r {
		case 'E':
			filled.WriteString(fillAtRandom(random, pick(draftEntries...)))
		case 'N':
			filled.WriteString(pick("a", "b", "c", "ab", "1k", "1000m", "1"))
		case 'V':
			filled.WriteString(pick("1", "2", "3"))
		default:
			filled.WriteRune(r)
		}
	}
	return filled.String()
}

func TestApplyToAgreesWithApply(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		original := pod(t, fillAtRandom(random, `nodeSelector: null, containers: [{name: N, image: iV}, {name: N, env: [{name: N}]}, {name: N}]`))
		want, changing := original, draft.New(original)
		earlier, earlierText := original, original.String()
		history := []string{earlierText}
		var err, wantErr error
		for i := 0; i < 12 && err == nil; i++ {
			specs := draftSpecs
			if random.IntN(20) == 0 {
				specs = rareDraftSpecs
			}
			spec := fillAtRandom(random, specs[random.IntN(len(specs))])
			history = append(history, spec)
			patch := specPatch(t, spec)
			want, wantErr = patch.Apply(want)
			err = patch.ApplyTo(changing)
			if fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Fatalf("%s:\n got %v\nwant %v", strings.Join(history, "\n"), err, wantErr)
			}
			if i == 2 {
				earlier = changing.Value()
				earlierText = earlier.String()
			}
		}
		if got := changing.Value(); err == nil && !value.Equal(got, want) {
			t.Fatalf("%s:\n got %s\nwant %s", strings.Join(history, "\n"), got, want)
		}
		if earlier.String() != earlierText || original.String() != history[0] {
			t.Fatalf("%s:\na value was changed after it was read", strings.Join(history, "\n"))
		}
	}
}
