package engine

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// All text that leaves the engine about a rule passes through this file. Text
// that may quote a Secret is replaced whole: masking would miss what was decoded
// or cut, and would spell out a short value by the gaps that it leaves.

const withheld = "the details are withheld, since they may quote a Secret"

// plainRefusal matches the API server's words for a missing right or object. An
// admission webhook can answer with the same status, and quote what it was sent.
var plainRefusal = regexp.MustCompile(`^\S+( "[^"]*")? (is forbidden: User |not found$)`)

// quotesNoData reports whether an error quotes only what the policy asked for: a missing key,
// right, kind or object.
func quotesNoData(err error) bool {
	causes := rootCauses(err)
	for _, cause := range causes {
		_, missingKind := errors.AsType[*meta.NoKindMatchError](cause)
		refused := (apierrors.IsForbidden(cause) || apierrors.IsNotFound(cause)) && plainRefusal.MatchString(cause.Error())
		if !missingKind && !refused && !jmespath.IsMissingKey(cause) && !errors.Is(cause, lookup.ErrQueryOnSecret) {
			return false
		}
	}
	return len(causes) > 0
}

// rootCauses returns the errors in err's tree that wrap no other.
func rootCauses(err error) (roots []error) {
	switch err := err.(type) { //nolint:errorlint // this is the walk that errors.As would make
	case nil:
		return nil
	case interface{ Unwrap() error }:
		roots = rootCauses(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, cause := range err.Unwrap() {
			roots = append(roots, rootCauses(cause)...)
		}
	}
	if len(roots) == 0 {
		return []error{err}
	}
	return roots
}

// resetExposure forgets what was read of Secrets when the evaluation moves to another rule.
func (r *run) resetExposure(rule *Rule) {
	if r.exposedRule != rule {
		r.exposedRule, r.Exposure = rule, scope.Exposure{Active: r.Kind.Kind == "Secret" && r.Kind.Group == ""}
	}
}

// exposed reports whether a rule's variables may hold a Secret's content.
func (r *run) exposed(rule *Rule) bool {
	return r.Exposure.Loaded || r.Exposure.Active && rule.code.Reads.Content
}

// redact makes a result of the current rule safe to keep and to show. The cause is that of an
// Error.
func (r *run) redact(result *Result, cause error) {
	if !r.Exposure.Active {
		return
	}
	rule := result.Rule
	if len(result.Properties) > 0 {
		properties := make(map[string]string, len(result.Properties))
		for key, text := range result.Properties {
			switch written, known := rule.code.RawProperties[key]; {
			case known && r.quotes(rule, text):
				properties[key] = written
			case known || !r.quotes(rule, key+"\n"+text):
				properties[key] = text
			}
		}
		result.Properties = properties
	}
	if result.Status == Pass || len(result.Exceptions) > 0 {
		return
	}
	if unsafe := result.Status == Error && r.unsafeError(rule, cause); !unsafe && !r.quotes(rule, result.Message) {
		return
	}
	verbatim := result.Message
	result.Message, result.verbatim = withheld, &verbatim
	if result.Status == Fail && rule.code.RawMessage != "" {
		result.Message = rule.code.RawMessage + " (" + withheld + ")"
	}
}

// redactError makes an error of the current rule safe to show. It keeps the causes, except one
// that names something after a Secret's content, since a caller may well tell the user which
// kind or namespace is missing.
func (r *run) redactError(rule *Rule, err error) error {
	if err == nil || !r.unsafeError(rule, err) && !r.quotes(rule, err.Error()) {
		return err
	}
	causes := slices.DeleteFunc(rootCauses(err), func(cause error) bool { return r.quotes(rule, cause.Error()) })
	return &taskError{text: withheld, causes: causes}
}

// unsafeError reports whether an error may quote a part of a Secret that quotes cannot find,
// such as the argument of a function. An unknown cause, which is nil, counts as unsafe.
func (r *run) unsafeError(rule *Rule, cause error) bool {
	return r.exposed(rule) && !quotesNoData(cause)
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
