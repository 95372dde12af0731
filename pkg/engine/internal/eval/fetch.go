package eval

import (
	"context"
	"io"
	"math"
	"unsafe"

	"sluice.dev/sluice/pkg/engine/internal/coalesce"
	"sluice.dev/sluice/pkg/engine/internal/memory"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// Lookups is what the lookups of all evaluations of one engine have in common.
// They read with the same rights, so they may share replies.
type Lookups struct {
	// Memory and Streamer may be nil.
	Memory   *memory.Pool
	Streamer model.Streamer
	// MaxBytes bounds the text of one object or list.
	MaxBytes int

	reads coalesce.Group[readKey, fetched]
	lists turns
}

// readKey is the same for reads that may share a reply. It has a path, or else a ref.
type readKey struct {
	owner    string
	path     string
	ref      Ref
	list     bool
	selector string
}

// Loaded is what a lookup has read.
type Loaded struct {
	Value value.Value
	// Bytes is the size of its text, for the caller to take out of the rule's budget.
	Bytes int
	// StatusCode and IsJSON describe the reply to a call. If that is not JSON, Value is null.
	StatusCode int
	IsJSON     bool
}

// fetched is the result of a fetch, with the memory that it takes.
type fetched struct {
	Loaded
	charge memory.Charge
}

// fetch is one read in progress.
type fetch struct {
	*fetched
	ctx     context.Context
	account *memory.Account
}

// owner names whose share of the memory the current rule uses: a tenant's, however
// many policies it has, or that of one cluster-wide policy.
func (s *State) owner() string {
	if s.PolicyNamespace != "" || s.Policy == nil {
		return s.PolicyNamespace
	}
	return s.Policy.Kind + "/" + s.Policy.Name
}

func (s *State) openAccount() *memory.Account {
	switch {
	case s.account != nil:
	case s.PolicyNamespace != "":
		s.account = s.lookups.Memory.OpenForTenant(s.owner())
	default:
		s.account = s.lookups.Memory.Open(s.owner())
	}
	return s.account
}

// ReleaseLookups gives back the memory of all that the current rule has read.
func (s *State) ReleaseLookups() {
	s.account.Release()
	s.account = nil
}

// fetchAlone makes a read whose reply no other evaluation gets.
func (s *State) fetchAlone(read func(fetch) error) (Loaded, error) {
	f := fetch{new(fetched), s.Context(), s.openAccount()}
	f.account.Hold(&f.charge)
	if err := read(f); err != nil {
		return Loaded{}, err
	}
	return f.Loaded, nil
}

// fetchShared makes a read, or takes the reply of an identical one that starts later.
func (s *State) fetchShared(key readKey, read func(fetch) error) (Loaded, error) {
	ctx, account := s.Context(), s.openAccount()
	// Without a Streamer, the cluster may answer each caller differently.
	if s.lookups.Streamer == nil || account.HasOverdraft() {
		return s.fetchAlone(read)
	}
	key.owner = s.owner()
	join := func(result *fetched) { account.Hold(&result.charge) }
	result, err := s.lookups.reads.Do(ctx, key, join, func(result *fetched) error {
		f := fetch{result, ctx, account}
		if !key.list {
			return read(f)
		}
		return s.lookups.lists.do(ctx, key.owner, func() error { return read(f) })
	})
	if err != nil {
		return Loaded{}, err
	}
	return result.Loaded, nil
}

// ReserveParsed waits for the memory to parse JSON that was read in some other way.
func (s *State) ReserveParsed(text []byte) error {
	_, err := s.fetchAlone(func(f fetch) error { return f.reserve(MemoryToParse(text)) })
	return err
}

// MemoryToParse estimates the memory of JSON once it is parsed, with its text.
func MemoryToParse(text []byte) int { return len(text) + parsedSize(asString(text)) }

func (f fetch) reserve(bytes int) error { return f.account.Reserve(f.ctx, &f.charge, bytes) }

// readAll reads a body, and reserves its memory as it arrives.
func (f fetch) readAll(body io.Reader) (string, error) {
	text, err := io.ReadAll(model.Reserving(body, f.reserve))
	f.Bytes += len(text)
	return asString(text), err
}

// asString returns bytes as a string without copying them. They must not change
// while the string is in use.
func asString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func parsedSize(text string) int { return value.ParsedSize(text, math.MaxInt) }
