package verify

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/model"
)

// maxConcurrentImages bounds the images that one rule asks for at a time, and the rules
// of one review that do so. Few Pods have more of either.
const maxConcurrentImages = 16

// fanOutDelay is how long a rule works on its images alone. Cached answers come sooner,
// and cost less than it does to start goroutines for them.
const fanOutDelay = time.Millisecond

// undecided is an error that says nothing about an image.
type undecided struct{ error }

func (u undecided) Unwrap() error      { return u.error }
func (undecided) Is(target error) bool { return target == model.ErrUnreachable }

// ErrNoRegistries is the error of an engine that has no [model.Images]. It is [Undecided].
var ErrNoRegistries error = undecided{errors.New("access to image registries is off")}

// Undecided reports whether an error says nothing about the image, as when a registry is
// down. The policy's failurePolicy decides then. Any other error is a failure of the image.
func Undecided(err error) bool { return errors.Is(err, model.ErrUnreachable) }

// AsUndecided marks an error as [Undecided].
func AsUndecided(err error) error { return undecided{err} }

// Outcome returns the outcome of a rule that err has stopped: an error if that is
// [Undecided], and otherwise a failure.
func Outcome(err error) eval.Outcome {
	if Undecided(err) {
		return eval.LookupFailed(err)
	}
	return eval.Outcome{Status: eval.Fail, Message: err.Error()}
}

// Session is one evaluation's way to the registries. Unlike the state that it was
// opened on, it may be used from many goroutines.
type Session struct {
	ctx     context.Context
	images  model.Images
	digests *sync.Map
	// inOrder keeps the steps of an explanation apart.
	inOrder bool
}

// Open returns a session. It is cheap, and all sessions on one state share their digests.
func Open(s *eval.State) Session {
	return Session{ctx: s.Context(), images: s.Images, digests: s.Digests(), inOrder: s.Explain != nil}
}

// Within returns a session that gives up after a time. Call cancel when it is no longer used.
func (s Session) Within(timeout time.Duration) (_ Session, cancel func()) {
	s.ctx, cancel = context.WithTimeout(s.ctx, timeout)
	return s, cancel
}

// InOrder returns a session whose Each makes one call at a time.
func (s Session) InOrder() Session {
	s.inOrder = true
	return s
}

// Each calls do with every number below n, side by side, and waits for the calls.
// They must not use the state without a lock. A panic is passed on to the caller.
func (s Session) Each(n int, do func(i int)) {
	if n == 1 || s.inOrder {
		for i := range n {
			do(i)
		}
		return
	}
	var (
		workers  sync.WaitGroup
		next     atomic.Int64
		panicked atomic.Pointer[any]
	)
	work := func() {
		defer func() {
			if p := recover(); p != nil {
				panicked.Store(&p)
			}
		}()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	workers.Add(1)
	fanOut := time.AfterFunc(fanOutDelay, func() {
		defer workers.Done()
		for range min(n, maxConcurrentImages) - 1 {
			workers.Go(work)
		}
	})
	work()
	if fanOut.Stop() {
		workers.Done()
	}
	workers.Wait()
	if p := panicked.Load(); p != nil {
		panic(*p)
	}
}

// Digest returns the digest of an image. A tag gives the same digest to every rule of an
// evaluation, whatever its registry answers later. A failure is not remembered, since
// another rule may have better credentials.
func (s Session) Digest(access model.RegistryAccess, ref image.Reference) (string, error) {
	if ref.Digest != "" {
		return ref.Digest, nil
	}
	tag := ref.WithTag()
	if known, found := s.digests.Load(tag); found {
		return known.(string), nil
	}
	if s.images == nil {
		return "", ErrNoRegistries
	}
	digest, err := s.images.Resolve(s.ctx, access, tag)
	if err != nil {
		return "", s.classify(err)
	}
	first, _ := s.digests.LoadOrStore(tag, digest)
	return first.(string), nil
}

// TagHasDigest reports whether the tag of an image that is written as tag@digest names that
// digest. A container runtime ignores the tag beside a digest, so an exemption for certain
// tags holds only if it does. The only errors are those that are [Undecided].
func (s Session) TagHasDigest(access model.RegistryAccess, ref image.Reference) (bool, error) {
	tagged := ref
	tagged.Digest = ""
	current, err := s.Digest(access, tagged)
	if Undecided(err) {
		return false, err
	}
	return err == nil && current == ref.Digest, nil
}

// Signed returns the signatures or attestations that an attestor has made of an image. There
// is at least one, or else an error. The attestor fills in the query's Attestor and, if it has
// them, SignatureRepository and TagPrefix.
//
// accept, unless it is nil, has the last word on what was found. If an answer from the cache
// does not satisfy the attestor or accept, the registry is asked again, since the image may
// have been signed meanwhile. So accept may be called twice.
func (s Session) Signed(query model.SignatureQuery, attestor *Attestor, accept func([]model.Signature) error) ([]model.Signature, error) {
	if err := attestor.Err(); err != nil {
		return nil, err
	}
	if s.images == nil {
		return nil, ErrNoRegistries
	}
	query.Attestor = attestor.Trust
	// These may be parts of the review, all of which a cache would otherwise keep in memory.
	query.Repository, query.Digest = strings.Clone(query.Repository), strings.Clone(query.Digest)
	if attestor.Repository != "" {
		query.SignatureRepository = attestor.Repository
	}
	if attestor.TagPrefix != "" {
		query.TagPrefix = attestor.TagPrefix
	}
	for {
		answer, err := s.images.Signatures(s.ctx, query)
		if err != nil {
			return nil, s.classify(err)
		}
		signatures, err := attestor.Select(answer.Verified)
		if err == nil && accept != nil {
			err = accept(signatures)
		}
		switch {
		case err == nil:
			return signatures, nil
		case !answer.Cached || query.Fresh || query.CachedOnly:
			return nil, err
		}
		query.Fresh = true
	}
}

// classify makes an error undecided if it is only the end of the evaluation's time.
func (s Session) classify(err error) error {
	if cause := s.ctx.Err(); cause != nil && errors.Is(err, cause) {
		return undecided{err}
	}
	return err
}
