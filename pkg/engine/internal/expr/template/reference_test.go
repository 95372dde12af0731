package template

import (
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

func resolveIn(text string) (string, error) {
	root := value.MustParse(`{"=(spec)": {"(name)": "web", "max": 5, "a.io/b": "slash", "list": ["first"]}}`)
	resolved, err := ResolveReferences(root.WithAt([]string{"=(spec)", "here"}, value.String(text)))
	return resolved.At("=(spec)", "here").Str(), err
}

func TestResolveReferences(t *testing.T) {
	for text, want := range map[string]string{
		`$(./../name)`:                 `web`,
		`x$(/spec/name)y $(../list/0)`: `xweby first`,
		`$(../a.io/b)`:                 `slash`,
		`$(<=./../max)`:                `<=5`,
		`$(!../name)`:                  `!web`,
		`\$(A)/\$(B)`:                  `$(A)/$(B)`,
		`\$(A)-$(../name)`:             `$(A)-web`,
		`$(date +%s) $() $(`:           `$(date +%s) $() $(`,
	} {
		if got, err := resolveIn(text); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestResolveReferencesErrors(t *testing.T) {
	for text, want := range map[string]string{
		`$(POD_IP)`:    `failed to resolve $(POD_IP) at path /=(spec)/here: the policy has no such field; write \$( for a literal $(`,
		`$(../list/1)`: `failed to resolve $(../list/1) at path /=(spec)/here: the policy has no such field; write \$( for a literal $(`,
		`$(../max)`:    `failed to resolve $(../max) at path /=(spec)/here: the field must be a string, or a number after an operator, got number`,

		strings.Repeat("$(.) ", 1000): `failed to resolve $(.) at path /=(spec)/here: references copy more than the limit of 4194304 bytes`,
	} {
		if _, err := resolveIn(text); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzReferences(f *testing.F) {
	for _, seed := range []string{"$(../name)", `\$(a)$(b) c)`, "$($($())", "$(/)", "$(<=)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := resolveIn(text); !strings.Contains(text, "$(") && (err != nil || got != text) {
			t.Errorf("%q has no reference, but gave %q, %v", text, got, err)
		}
		escaped := strings.ReplaceAll(text, "$(", `\$(`)
		got, err := resolveIn(escaped)
		if plain := strings.NewReplacer(`\`, ""); err != nil || plain.Replace(got) != plain.Replace(text) {
			t.Errorf("%q gave %q, %v", escaped, got, err)
		}
	})
}
