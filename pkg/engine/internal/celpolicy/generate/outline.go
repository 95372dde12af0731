package generate

import (
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Outline is one document of a template, before it is rendered.
type Outline struct {
	// Document still holds its placeholders.
	Document value.Value
	// Expressions are those of the placeholders.
	Expressions []string
}

// Outlines returns the documents of a template that compiles.
func Outlines(in *policiesv1.Template) []Outline {
	documents, _ := parseDocuments(in.Value)
	outlines := make([]Outline, len(documents))
	for i, document := range documents {
		outlines[i].Document = document
		if in.Interpolate == interpolateCEL {
			outlines[i].collect(document)
		}
	}
	return outlines
}

func (o *Outline) collect(v value.Value) {
	pieces, _ := split(v.Str())
	for _, p := range pieces {
		if p.expression {
			o.Expressions = append(o.Expressions, p.text)
		}
	}
	for _, m := range v.Members() {
		o.collect(m.Value)
	}
	for _, item := range v.Items() {
		o.collect(item)
	}
}
