package cosign

import (
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/signing"
)

func TestOrdinaryLayersWasteNoTime(t *testing.T) {
	const digest = "sha256:1"
	payload := []byte(`{"critical": {"image": {"docker-manifest-digest": "` + digest + `"}}}`)
	checker, err := New(Options{}).newChecker(t.Context(), engine.Attestor{PublicKey: signing.NewKey(t).PublicKey, IgnoreLog: true})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		bytes, signatures int
		wasteful          bool
	}{
		"another key's signature": {1 << 10, 1, false},
		"a large layer":           {1 << 20, 1, true},
		"many signatures":         {1 << 10, 10, true},
	} {
		s := newSearch(t.Context(), nil, engine.SignatureQuery{Digest: digest}, checker)
		_, err := s.checkLayer(t.Context(), v1.Descriptor{}, make([]byte, c.bytes), func(v1.Descriptor, []byte) (*candidate, error) {
			return &candidate{payload: payload, signatures: make([][]byte, c.signatures)}, nil
		})
		if err == nil || (s.wasted.Load() > 0) != c.wasteful {
			t.Errorf("%s: got %v, and wasted %d ns", name, err, s.wasted.Load())
		}
	}
}
