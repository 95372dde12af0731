package engine

import (
	"regexp"
	"slices"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// All text that leaves the engine about a rule passes through this file. Text
// that may quote a Secret is replaced whole: masking would miss what was decoded
// or cut, and would spell out a short value by the gaps that it leaves.

const withheld = "the details are withheld, since they may quote a Secret"

// harmless matches the errors that quote only what the policy asked for: a
// missing key, right, kind or object.
var harmless = regexp.MustCompile(`Unknown key "[^"]*" in path$|is forbidden: User |no matches for kind |" not found$|the cause is withheld`)

// watchSecrets starts afresh for a rule, unless it is the one at hand.
func (r *run) watchSecrets(rule *Rule) {
	if r.watched != rule {
		r.watched, r.Exposure = rule, scope.Exposure{Active: r.Kind.Kind == "Secret" && r.Kind.Group == ""}
	}
}

// exposed reports whether a rule's variables may hold a Secret's content.
func (r *run) exposed(rule *Rule) bool {
	return r.Exposure.Loaded || r.Exposure.Active && rule.reads.content
}

// conceal makes a result of the rule at hand safe to keep and to show.
func (r *run) conceal(result *Result) {
	if !r.Exposure.Active {
		return
	}
	rule := result.Rule
	if len(result.Properties) > 0 {
		properties := make(map[string]string, len(result.Properties))
		for key, text := range result.Properties {
			switch written, known := rule.rawProperties[key]; {
			case known && r.quotes(rule, text):
				properties[key] = written
			case known || !r.quotes(rule, key+"\n"+text):
				properties[key] = text
			}
		}
		result.Properties = properties
	}
	if result.Status == Pass || len(result.Exceptions) > 0 || !r.unsafe(rule, result.Message, result.Status == Error) {
		return
	}
	verbatim := result.Message
	result.Message, result.verbatim = withheld, &verbatim
	if result.Status == Fail && rule.rawMessage != "" {
		result.Message = rule.rawMessage + " (" + withheld + ")"
	}
}

// unsafe reports whether text may hold a Secret's content. An error can quote
// what no {{ }} ever gave, such as the argument of a function.
func (r *run) unsafe(rule *Rule, text string, isError bool) bool {
	if isError && r.exposed(rule) && slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return !harmless.MatchString(line) }) {
		return true
	}
	return r.quotes(rule, text)
}

// quotes reports whether text holds something that was computed from a Secret.
func (r *run) quotes(rule *Rule, text string) bool {
	// Only the start of a value is looked for, since a message may cut or escape the rest.
	const start = 12
	for _, noted := range r.Exposure.Noted {
		if noted.Value.IsNull() || noted.Value.Kind() == value.KindBool || noted.Variable != "" && !r.exposed(rule) {
			continue
		}
		inserted := noted.Value.Text()
		if inserted = inserted[:min(len(inserted), start)]; inserted != "" && strings.Contains(text, inserted) && !publicPath.MatchString(noted.Variable) {
			return true
		}
	}
	return false
}

// publicPath matches the variables that cannot hold any of a Secret's content.
// Annotations can: kubectl keeps a copy of the object there.
var publicPath = regexp.MustCompile(`^(request\.(operation|name|namespace|userInfo[\w.]*)|` +
	`(request\.(object|oldObject)|target)\.(kind|type|metadata\.(name|namespace|labels[\w."/-]*)))( *\|\| *'[^']*')?$`)

func isSecret(object value.Value) bool {
	return object.At("kind").Str() == "Secret" && object.At("apiVersion").Str() == "v1"
}
