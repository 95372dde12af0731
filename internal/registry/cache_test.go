package registry

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"sluice.dev/sluice/pkg/engine"
)

func answerOf(bytes int) *answer {
	return &answer{signatures: []engine.Signature{{Statement: make([]byte, bytes)}}}
}

func TestTheCacheDropsWhatWasUsedLeastRecently(t *testing.T) {
	c := newCache(time.Hour, 1<<20)
	numbered := func(i int) question { return question{repository: strconv.Itoa(i)} }
	for i := range 100 {
		c.replace(numbered(i), answerOf(100<<10))
		if c.get(numbered(0)) == nil {
			t.Fatalf("answer %d pushed out the one that is in use", i)
		}
	}
	c.replace(numbered(100), answerOf(1<<20))
	if c.bytes > 1<<20 || c.entries.Len() != 10 || c.get(numbered(99)) == nil {
		t.Errorf("%d answers take %d bytes, want the 10 latest that fit", c.entries.Len(), c.bytes)
	}
}

func TestAnswersExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(time.Hour, 1<<20)
		c.replace(question{}, answerOf(1))
		time.Sleep(time.Hour - time.Second)
		if c.get(question{}) == nil {
			t.Error("the answer expired early")
		}
		time.Sleep(time.Second)
		if c.get(question{}) != nil {
			t.Error("using the answer prolonged its life")
		}
	})
}

func TestAnAnswerExpiresWithItsFirstSignature(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(time.Hour, 1<<20)
		c.replace(question{}, &answer{signatures: []engine.Signature{{Expires: time.Now().Add(time.Minute)}, {}}})
		if c.get(question{}) == nil {
			t.Error("the answer expired early")
		}
		time.Sleep(time.Minute)
		if c.get(question{}) != nil {
			t.Error("the answer outlived its signature")
		}
	})
}

func TestEachAccessHasItsOwnKey(t *testing.T) {
	seen := map[string]engine.RegistryAccess{}
	for _, access := range []engine.RegistryAccess{
		{},
		{Tenant: true},
		{AllowInsecure: true},
		{Providers: []string{"a", "bc"}},
		{Secrets: []engine.SecretName{{Namespace: "a", Name: "bc"}}},
		{Secrets: []engine.SecretName{{Namespace: "ab", Name: "c"}}},
	} {
		if other, found := seen[accessKey(access)]; found {
			t.Errorf("%+v has the key of %+v", access, other)
		}
		seen[accessKey(access)] = access
	}
}
