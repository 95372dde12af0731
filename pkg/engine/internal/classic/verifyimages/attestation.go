package verifyimages

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
	"sluice.dev/sluice/pkg/engine/model"
)

// maxCombinations bounds how often validate.deny is evaluated for one image: once for each
// way to pick one statement of each named attestation. That is three years of daily scans.
const maxCombinations = 1024

// compileConditions compiles a list of {any, all} blocks.
func compileConditions(b *build.Builder, raw *apiextensionsv1.JSON, path *field.Path) (blocks []*condition.Block) {
	list := b.JSON(raw, path)
	if !list.IsNull() && list.Kind() != value.KindArray {
		b.Invalid(path, "must be a list of {any, all} blocks")
	}
	for i, item := range list.Items() {
		blocks = append(blocks, b.Conditions(&apiextensionsv1.JSON{Raw: item.AppendJSON(nil)}, path.Index(i)))
	}
	return blocks
}

// named is an attestation that validate.deny can read, with the statements that were verified.
type named struct {
	name       string
	statements [][]byte
}

// checkAttestations checks each attestation of an entry, and then its validate.deny.
func (v *verifier) checkAttestations(session verify.Session, c *check, query model.SignatureQuery) (err error) {
	var variables []named
	for i, a := range c.demands.attestations {
		query.PredicateType = a.predicateType
		statements, failure := v.checkAttestation(session, c, i, query)
		if err = worse(err, failure); err != nil && !verify.Undecided(err) {
			break
		}
		if a.name != "" {
			variables = append(variables, named{a.name, statements})
		}
	}
	if err != nil || c.entry.deny == nil {
		return err
	}
	if err = v.checkDeny(c, variables); err != nil && !query.Fresh {
		query.Fresh = true // a cached statement may have been replaced since
		return v.checkAttestations(session, c, query)
	}
	return err
}

// checkAttestation returns the statements of the attestors that make the attestation at index hold.
func (v *verifier) checkAttestation(session verify.Session, c *check, index int, query model.SignatureQuery) (statements [][]byte, _ error) {
	blocks := c.entry.conditions[index]
	accept := func(signatures []model.Signature) error {
		for i := 0; i < len(signatures) && len(blocks) > 0; i++ {
			if err := v.checkConditions(c, blocks, signatures[i].Statement, query.PredicateType); err != nil {
				return err
			}
		}
		return nil
	}
	err := checkSets(c.demands.attestations[index].attestors, query, func(query model.SignatureQuery, attestor *verify.Attestor) error {
		signatures, err := session.Signed(query, attestor, accept)
		for _, signature := range signatures {
			if !slices.ContainsFunc(statements, func(known []byte) bool { return bytes.Equal(known, signature.Statement) }) {
				statements = append(statements, signature.Statement)
			}
		}
		return err
	})
	if short, ok := errors.AsType[*verify.Shortfall](err); ok {
		return nil, fmt.Errorf("image attestations verification failed, verifiedCount: %d, requiredCount: %d, error: %w", short.Verified, short.Required, err)
	}
	return statements, err
}

// checkConditions returns an error unless a statement meets every block.
func (v *verifier) checkConditions(c *check, blocks []*condition.Block, statement []byte, predicateType string) error {
	predicate, err := c.predicate(statement)
	if err == nil && predicate.Kind() != value.KindObject {
		err = errors.New("the predicate is not an object")
	}
	if err != nil {
		return fmt.Errorf("failed to check attestations: %w", err)
	}
	return v.withImage(c, func(s *eval.State) error {
		for _, member := range predicate.Members() {
			s.BindLazy(member.Key, predicateField(member), scope.FromRequest)
		}
		for _, block := range blocks {
			holds, reasons, err := block.EvalMessage(&s.Scope)
			if err != nil {
				return conditionError("failed to check attestations", err)
			}
			if !holds {
				return fmt.Errorf("attestation checks failed for %s and predicate %s: %s", c.name(), predicateType, describe(s, reasons, nil))
			}
		}
		return nil
	})
}

// checkDeny returns an error if validate.deny holds for any choice of one statement for each
// name. As with conditions, a good statement does not make up for a bad one.
func (v *verifier) checkDeny(c *check, variables []named) error {
	combinations := 1
	predicates := make([][]value.Value, len(variables))
	for i, variable := range variables {
		if combinations *= len(variable.statements); combinations > maxCombinations {
			return fmt.Errorf("validate would have to test more than %d combinations of attestations", maxCombinations)
		}
		for _, statement := range variable.statements {
			predicate, err := c.predicate(statement)
			if err != nil {
				return fmt.Errorf("failed to check attestations: %w", err)
			}
			predicates[i] = append(predicates[i], predicate)
		}
	}
	for combination := range combinations {
		err := v.withImage(c, func(s *eval.State) error {
			// The combination is a number with one digit for each variable.
			for i, choices := range predicates {
				s.Bind(variables[i].name, choices[combination%len(choices)], scope.FromRequest)
				combination /= len(choices)
			}
			holds, reasons, err := c.entry.deny.conditions.EvalMessage(&s.Scope)
			switch {
			case err != nil:
				return conditionError("failed to check deny conditions", err)
			case holds:
				return errors.New("validation in verifyImages failed: " + describe(s, reasons, c.entry.deny.message))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// withImage calls evaluate with sole use of the state, in which "image" is the one at hand.
func (v *verifier) withImage(c *check, evaluate func(*eval.State) error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	s, verified := v.state, c.image.Found
	defer s.Restore(s.Save())
	s.Refund() // one image must not starve the next
	verified.Digest = c.digest
	s.Bind("image", verified.Variable(), scope.FromRequest)
	return evaluate(s)
}

// predicate returns what a statement says. A Notary artifact has no statement around it.
func (c *check) predicate(statement []byte) (value.Value, error) {
	parsed, err := value.Parse(string(statement))
	if err != nil || c.demands.format == model.Notary {
		return parsed, err
	}
	return parsed.At("predicate"), nil
}

// predicateField is a field of a predicate as a variable. It gives way to a variable of
// the policy's, so that a statement cannot supply what it is compared with.
type predicateField value.Member

// Load implements scope.Loader.
func (f predicateField) Load(s *scope.Scope) (value.Value, error) {
	own, found, err := s.Lookup(f.Key)
	if !found {
		return f.Value, nil
	}
	return value.Overlay(f.Value, own), err
}

// conditionError is a failure of the image, as for a field that its statement lacks, unless a lookup failed.
func conditionError(what string, err error) error {
	if eval.Undecided(err) {
		err = verify.AsUndecided(err)
	}
	return fmt.Errorf("%s: %w", what, err)
}

// describe returns the messages of an entry, which may be nil, and of the conditions that decided.
func describe(s *eval.State, reasons condition.Message, own *template.Template) string {
	text := reasons.String()
	if message, err := reasons.Substitute(&s.Scope, own); err == nil {
		text = message.Text()
	}
	return cmp.Or(text, "the conditions are not met")
}
