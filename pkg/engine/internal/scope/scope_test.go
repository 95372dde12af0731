package scope

import (
	"context"
	"errors"
	"testing"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

type loaderFunc func(*Scope) (value.Value, error)

func (f loaderFunc) Load(s *Scope) (value.Value, error) { return f(s) }

func copyOf(name string) Loader {
	return loaderFunc(func(s *Scope) (value.Value, error) {
		v, _, err := s.Lookup(name)
		return v, err
	})
}

func expect(t *testing.T, s *Scope, name, want string) {
	t.Helper()
	if v, found, err := s.Lookup(name); !found || err != nil || v.String() != want {
		t.Errorf("%s = %v, %v, %v; want %s", name, v, found, err, want)
	}
}

func TestLaterVariablesShadowUntilReleased(t *testing.T) {
	s := New(t.Context(), 0)
	s.Bind("a", value.Int(1), FromPolicy)
	s.BindLazy("early", copyOf("a"), FromPolicy)
	mark := s.Mark()
	s.Bind("a", value.Int(2), FromPolicy)
	if got := s.Root().String(); got != `{"a":2}` {
		t.Errorf("Root = %s", got)
	}
	expect(t, s, "early", "1")
	expect(t, s, "a", "2")
	s.Release(mark)
	expect(t, s, "a", "1")
	s.Reset(t.Context(), 0)
	if _, found, _ := s.Lookup("a"); found {
		t.Error("a variable outlived Reset")
	}
}

func TestAVariableLoadsOnce(t *testing.T) {
	s, loads, cause := New(t.Context(), 0), 0, errors.New("unreachable")
	s.BindLazy("a", loaderFunc(func(*Scope) (value.Value, error) {
		loads++
		return value.Value{}, cause
	}), FromPolicy)
	s.BindLazy("b", loaderFunc(func(s *Scope) (value.Value, error) {
		s.Bind("local", value.Int(1), FromPolicy)
		return copyOf("a").Load(s)
	}), FromPolicy)
	for _, name := range []string{"b", "a", "a"} {
		_, _, err := s.Lookup(name)
		if _, abort := errors.AsType[*Abort](err); !abort || !errors.Is(err, cause) || loads != 1 {
			t.Errorf("%s: got %v after %d loads, want an Abort after one", name, err, loads)
		}
	}
	if _, found, _ := s.Lookup("local"); found {
		t.Error("a loader's own variable leaked")
	}
}

func TestOriginFollowsLoads(t *testing.T) {
	s := New(t.Context(), 0)
	s.Bind("request", value.Int(1), FromRequest)
	s.Bind("fixed", value.Int(1), FromPolicy)
	s.BindLazy("derived", copyOf("request"), FromPolicy)
	s.BindLazy("clean", copyOf("fixed"), FromPolicy)
	for range 2 { // loading, then loaded
		for name, want := range map[string]bool{"request": true, "derived": true, "fixed": false, "clean": false} {
			before := s.RequestReads()
			expect(t, s, name, "1")
			if got := s.RequestReads() > before; got != want {
				t.Errorf("%s is from the request: %v, want %v", name, got, want)
			}
		}
	}
}

func TestBudget(t *testing.T) {
	s := New(t.Context(), 10)
	for _, c := range []struct {
		bytes int
		fits  bool
	}{{6, true}, {5, false}, {-1, false}, {4, true}, {1, false}} {
		if err := s.Spend(c.bytes); (err == nil) != c.fits {
			t.Errorf("Spend(%d) = %v with %d left", c.bytes, err, s.Remaining())
		}
	}
	if s.Refund(); s.Remaining() != 10 {
		t.Errorf("%d bytes remain after Refund", s.Remaining())
	}
}

func TestStepKeepsFailingAfterTheDeadline(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := New(ctx, 0)
	for range 1000 {
		_ = s.Step()
	}
	for range 2 {
		if err := s.Step(); !errors.Is(err, context.Canceled) {
			t.Errorf("Step = %v", err)
		}
	}
}
