package template

import (
	"regexp"

	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
)

// quotedVariable matches a nested variable that is a whole literal, as in add('{{ a }}', '1').
var quotedVariable = regexp.MustCompile("['`]\\{\\{([^{}]+)\\}\\}['`]")

// BasePath is [jmespath.Expr.BasePath] for a template that is exactly one {{ }}.
func (t *Template) BasePath() []string {
	if t == nil {
		return nil
	}
	v, whole := t.root.dynamic.(*variable)
	if !whole {
		return nil
	}
	unnested, err := jmespath.Compile(quotedVariable.ReplaceAllString(v.current.text, "($1)"))
	if err != nil {
		return nil
	}
	return unnested.BasePath()
}
