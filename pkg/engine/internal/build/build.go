// Package build collects what compiling a policy finds: its faults, its
// warnings, and the variables that it reads. Compilation goes on after a
// fault, so that the author sees them all at once.
package build

import (
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/expr/declared"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// Builder compiles the expressions of one policy.
type Builder struct {
	// Mocked accepts lookups that only a mock can answer.
	Mocked bool
	Limits scope.ExpressionLimits

	Errors   field.ErrorList
	Warnings []model.Warning
	// Uses are the expressions compiled so far.
	Uses []Use
	// Lookups name what the current rule may read besides the request.
	Lookups []string
	// Variables are the context variables and elements that the current field can read.
	Variables declared.Variables
	// Loops counts the foreach entries around the current field.
	Loops int
}

// Use records one expression in a policy, and what it reads.
type Use struct {
	Field *field.Path
	Text  string
	// Reads are the paths from the root that it may read; an empty one is everything.
	Reads [][]string
	// Braced says that the expression was written inside {{ }}.
	Braced bool
	InLoop bool
}

// Add records faults.
func (b *Builder) Add(errs ...*field.Error) { b.Errors = append(b.Errors, errs...) }

// Invalid records a field whose value is wrong.
func (b *Builder) Invalid(path *field.Path, format string, args ...any) {
	b.Add(field.Invalid(path, field.OmitValueType{}, fmt.Sprintf(format, args...)))
}

// OriginUnsupported is the Origin of an error about something that Sluice lacks.
const OriginUnsupported = "unsupported"

// Unsupported records a field that Sluice cannot honour.
func (b *Builder) Unsupported(path *field.Path) {
	b.Add(field.Forbidden(path, "Sluice does not support this field").WithOrigin(OriginUnsupported))
}

// UnsupportedKind records a kind that Sluice does not support. The message ends with of, which
// begins with the API version.
func (b *Builder) UnsupportedKind(kind, of string) {
	b.Add(field.Invalid(field.NewPath("kind"), kind, "Sluice does not support this kind of "+of).WithOrigin(OriginUnsupported))
}

// Warn records a warning about the whole policy, once.
func (b *Builder) Warn(message string) { b.warn(model.Warning{Message: message}) }

// WarnAt records a warning about a field, once.
func (b *Builder) WarnAt(path *field.Path, format string, args ...any) {
	b.warn(model.Warning{Field: path.String(), Message: fmt.Sprintf(format, args...)})
}

func (b *Builder) warn(warning model.Warning) {
	if !slices.Contains(b.Warnings, warning) {
		b.Warnings = append(b.Warnings, warning)
	}
}

// Lookup records, once, something that the rule reads besides the request.
func (b *Builder) Lookup(name string) {
	if !slices.Contains(b.Lookups, name) {
		b.Lookups = append(b.Lookups, name)
	}
}

// JSON parses a free-form field. An absent one is null.
func (b *Builder) JSON(raw *apiextensionsv1.JSON, path *field.Path) value.Value {
	if raw == nil || len(raw.Raw) == 0 {
		return value.Value{}
	}
	v, err := value.Parse(string(raw.Raw))
	if err != nil {
		b.Invalid(path, "%v", err)
	}
	return v
}

// References resolves the $( ) references within root.
func (b *Builder) References(root value.Value, path *field.Path) value.Value {
	resolved, err := template.ResolveReferences(root)
	if err != nil {
		b.Invalid(path, "%v", err)
	}
	return resolved
}

// Template compiles the {{ }} variables in v. Evaluation errors give positions below at.
func (b *Builder) Template(v value.Value, at string, path *field.Path) *template.Template {
	t, err := template.Compile(v, at)
	if err != nil {
		b.Invalid(path, "%v", err)
		return nil
	}
	b.use(t.Variables(), path)
	return t
}

// Text compiles the {{ }} variables in a string. An empty one gives nil.
func (b *Builder) Text(text string, path *field.Path) *template.Template {
	if text == "" {
		return nil
	}
	return b.Template(value.String(text), "", path)
}

// Conditions compiles preconditions or deny conditions. None give nil, which holds.
func (b *Builder) Conditions(raw *apiextensionsv1.JSON, path *field.Path) *condition.Block {
	options := condition.Options{Lenient: b.Loops > 0, Variables: b.Variables}
	block, errs := condition.Compile(b.JSON(raw, path), path, options)
	b.Add(errs...)
	if block != nil {
		b.use(block.Variables(), path)
	}
	return block
}

func (b *Builder) use(variables []template.Variable, path *field.Path) {
	for _, v := range variables {
		if err := v.Within(b.Limits); err != nil {
			b.Invalid(path, "%v", err)
		}
		b.Uses = append(b.Uses, Use{Field: path, Text: v.Text, Reads: v.Reads, Braced: true, InLoop: b.Loops > 0})
	}
}

// Expr compiles a bare expression over the variables.
func (b *Builder) Expr(text string, path *field.Path) *jmespath.Expr {
	expr, err := jmespath.Compile(text)
	if err == nil {
		err = expr.Within(b.Limits)
	}
	if err != nil {
		b.Invalid(path, "%v", err)
		return nil
	}
	b.Uses = append(b.Uses, Use{Field: path, Text: text, Reads: expr.Reads(), InLoop: b.Loops > 0})
	return expr
}

// Count returns how many of the conditions hold, for fields that exclude each other.
func Count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// OneOf refuses a value that is set and not among the allowed ones.
func OneOf[T ~string](b *Builder, path *field.Path, got T, allowed ...T) {
	if got != "" && !slices.Contains(allowed, got) {
		b.Add(field.NotSupported(path, got, allowed))
	}
}
