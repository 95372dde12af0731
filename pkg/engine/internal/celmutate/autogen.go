package celmutate

import (
	"regexp"
	"strings"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// podPart finds where an expression names a part of a Pod that a template has too.
var podPart = regexp.MustCompile(`\b(object|oldObject|Object)\.(spec|metadata\.labels|metadata\.annotations)\b`)

// Rewrite makes a policy for Pods fit the controllers that keep their Pod at the
// path template. Variables and JSON patches stay as they are, as in Kyverno.
func Rewrite(spec *policiesv1.MutatingPolicySpec, template string) {
	move := func(text string) string { return podPart.ReplaceAllString(text, "${1}."+template+".${2}") }
	for i := range spec.MatchConditions {
		spec.MatchConditions[i].Expression = move(spec.MatchConditions[i].Expression)
	}
	for _, mutation := range spec.Mutations {
		if in := mutation.ApplyConfiguration; in != nil {
			in.Expression = nest(move(in.Expression), template)
		}
	}
}

// nest puts the fields of a leading Object{} at the path template.
func nest(text, template string) string {
	const opening = "Object{"
	rest, found := strings.CutPrefix(strings.TrimSpace(text), opening)
	end := closingBrace(rest)
	if !found || end < 0 {
		return text
	}
	nested, name, closing := opening, "Object", ""
	for field := range strings.SplitSeq(template, ".") {
		name += "." + field
		nested, closing = nested+field+": "+name+"{", closing+"}"
	}
	return nested + rest[:end] + closing + rest[end:]
}

// bracesAndText finds braces, and the comments and string literals in which they do not count.
var bracesAndText = regexp.MustCompile(`(?s)[{}]|//[^\n]*` +
	`|\b[bB]?[rR](?:""".*?"""|'''.*?'''|"[^"]*"|'[^']*')` +
	`|"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`)

// closingBrace returns the position of the first brace that text does not open, or -1.
func closingBrace(text string) int {
	depth := 0
	for _, at := range bracesAndText.FindAllStringIndex(text, -1) {
		switch text[at[0]] {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return at[0]
			}
		}
	}
	return -1
}
