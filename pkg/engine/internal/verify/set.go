package verify

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/model"
)

// Set is a group of attestors, of which enough must have signed.
type Set struct {
	// Count is how many different signers are enough. Zero asks for every entry.
	Count   int
	Entries []Entry
}

// Entry is an attestor or a nested set.
type Entry struct {
	// Path names the entry in messages, as in .attestors[0].entries[1].keys.
	Path     string
	Attestor *Attestor
	Nested   *Set

	// signer is Attestor.Signer, which is too slow to compute on every request.
	signer string
}

// Shortfall is the error of a set that does not hold. It is [Undecided] only if
// the set would hold, had its undecided entries held.
type Shortfall struct {
	Verified, Required int
	// Reasons has, for each entry that does not hold, its path and why.
	Reasons   []string
	undecided bool
}

// Error joins the reasons.
func (s *Shortfall) Error() string { return strings.Join(s.Reasons, "; ") }

// Is makes [Undecided] work.
func (s *Shortfall) Is(target error) bool { return s.undecided && target == model.ErrUnreachable }

// Required returns how many entries must hold.
func (set *Set) Required() int {
	if set.Count == 0 {
		return len(set.Entries)
	}
	return set.Count
}

// CheckSets returns nil if every set holds, and otherwise a *Shortfall. One that is
// certain comes before one that is undecided.
func CheckSets(sets []Set, holds func(*Attestor) error) error {
	var pending error
	for i := range sets {
		switch err := sets[i].Check(holds); {
		case err == nil:
		case !Undecided(err):
			return err
		case pending == nil:
			pending = err
		}
	}
	return pending
}

// Check asks holds about attestors until enough have signed. It returns nil or a *Shortfall.
func (set *Set) Check(holds func(*Attestor) error) error {
	if _, short := set.check(holds, nil); short != nil {
		return short
	}
	return nil
}

var errCounted = errors.New("this signer has been counted already")

// check returns the signers that made the set hold. Those in counted do not count again.
func (set *Set) check(holds func(*Attestor) error, counted []string) (signers []string, _ *Shortfall) {
	verified, open, required := 0, 0, set.Required()
	var reasons []string
	// Nested sets go last, so that they do not use up a signer that an entry names outright.
	for _, nested := range [...]bool{false, true} {
		for i := range set.Entries {
			entry := &set.Entries[i]
			if (entry.Nested != nil) != nested {
				continue
			}
			excluded := counted
			if set.Count > 0 {
				excluded = slices.Concat(counted, signers)
			}
			found, err := entry.check(holds, excluded)
			if err != nil {
				if reasons == nil {
					reasons = make([]string, len(set.Entries))
				}
				reasons[i] = err.Error()
				if Undecided(err) {
					open++
				}
				continue
			}
			signers = append(signers, found...)
			if verified++; verified == required {
				return signers, nil
			}
		}
	}
	reasons = slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" })
	if len(reasons) == 0 {
		reasons = []string{fmt.Sprintf("the count is %d, but there are %d attestors", required, len(set.Entries))}
	}
	return nil, &Shortfall{Verified: verified, Required: required, Reasons: reasons, undecided: open > 0 && verified+open >= required}
}

func (e *Entry) check(holds func(*Attestor) error, counted []string) ([]string, error) {
	if e.Nested != nil {
		signers, short := e.Nested.check(holds, counted)
		if short != nil {
			return nil, short
		}
		return signers, nil
	}
	signer := e.signer
	if signer == "" {
		signer = e.Attestor.Signer()
	}
	err := e.Attestor.Err()
	if err == nil && slices.Contains(counted, signer) {
		err = errCounted
	}
	if err == nil {
		err = holds(e.Attestor)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.Path, err)
	}
	return []string{signer}, nil
}

// HasChoice reports whether one of the sets can hold although an attestor has not signed.
func HasChoice(sets []Set) bool { return slices.ContainsFunc(sets, Set.hasChoice) }

func (set Set) hasChoice() bool {
	return set.Required() < len(set.Entries) ||
		slices.ContainsFunc(set.Entries, func(e Entry) bool { return e.Nested != nil && e.Nested.hasChoice() })
}

// WithKeys is [Attestor.WithKey] for all the attestors of some sets.
func WithKeys(s *eval.State, sets []Set) []Set {
	if !slices.ContainsFunc(sets, Set.readsSecrets) {
		return sets
	}
	loaded := make([]Set, len(sets))
	for i, set := range sets {
		loaded[i] = set.withKeys(s)
	}
	return loaded
}

func (set Set) readsSecrets() bool {
	return slices.ContainsFunc(set.Entries, func(e Entry) bool {
		return e.Nested != nil && e.Nested.readsSecrets() || e.Nested == nil && e.Attestor.KeySecret.Name != ""
	})
}

func (set Set) withKeys(s *eval.State) Set {
	set.Entries = slices.Clone(set.Entries)
	for i := range set.Entries {
		switch entry := &set.Entries[i]; {
		case entry.Nested != nil:
			entry.Nested = new(entry.Nested.withKeys(s))
		case entry.Attestor.KeySecret.Name != "":
			entry.Attestor, entry.signer = entry.Attestor.WithKey(s), ""
		}
	}
	return set
}
