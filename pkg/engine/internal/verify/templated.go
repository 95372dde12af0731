package verify

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Templated is a part of a ClusterPolicy that may have {{ }} variables in any string, and
// that compiles to a T. Without variables it is compiled once. With them, it is compiled
// again whenever they give something else than the last time.
type Templated[T any] struct {
	written  value.Value
	template *template.Template
	compile  func(b *build.Builder, substituted []byte) T
	last     atomic.Pointer[compiledText[T]]
}

type compiledText[T any] struct {
	text   string
	result T
}

// NewTemplated compiles written, which is one of the API's types. On the first call of compile,
// whose faults go to b, unresolved says whether there are variables; see [SetOptions].
func NewTemplated[W, T any](b *build.Builder, written W, path *field.Path, compile func(b *build.Builder, in W, unresolved bool) T) *Templated[T] {
	raw, _ := json.Marshal(written) // it was decoded from JSON
	t := new(Templated[T])
	unresolved := strings.Contains(string(raw), "{{")
	result := compile(b, written, unresolved)
	if !unresolved {
		t.last.Store(&compiledText[T]{result: result})
		return t
	}
	var err error
	if t.written, err = value.Parse(string(raw)); err != nil {
		b.Invalid(path, "%v", err)
	}
	t.template = b.Template(t.written, "", path)
	t.compile = func(b *build.Builder, substituted []byte) T {
		return compile(b, build.Decode[W](b, substituted, path), false)
	}
	return t
}

// Eval substitutes the variables. The result is shared, and read-only.
func (t *Templated[T]) Eval(s *eval.State) (result T, _ error) {
	last := t.last.Load()
	if t.compile == nil {
		return last.result, nil
	}
	substituted, err := t.template.Eval(&s.Scope)
	if err == nil {
		err = checkConstraints(t.written, substituted)
	}
	if err != nil {
		return result, fmt.Errorf("failed to substitute variables: %w", err)
	}
	text := substituted.String()
	if last != nil && last.text == text {
		return last.result, nil
	}
	var b build.Builder
	result = t.compile(&b, []byte(text))
	if len(b.Errors) > 0 {
		return result, fmt.Errorf("failed to substitute variables: %w", b.Errors.ToAggregate())
	}
	t.last.Store(&compiledText[T]{text, result})
	return result, nil
}

// constraints are the fields that ask for less when they are empty.
var constraints = []string{"subject", "subjectRegExp", "issuer", "issuerRegExp", "roots", "cert", "certChain", "pubkey", "tsaCertChain", "key"}

// checkConstraints returns an error if a variable has emptied a constraint, which would switch it off.
func checkConstraints(written, substituted value.Value) error {
	items := substituted.Items()
	for i, item := range written.Items() {
		if i < len(items) {
			if err := checkConstraints(item, items[i]); err != nil {
				return err
			}
		}
	}
	for _, member := range written.Members() {
		got := substituted.At(member.Key)
		if member.Value.Str() != "" && got.Str() == "" && slices.Contains(constraints, member.Key) {
			return fmt.Errorf("%s: %s gives no text", member.Key, member.Value.Str())
		}
		if err := checkConstraints(member.Value, got); err != nil {
			return err
		}
	}
	return nil
}
