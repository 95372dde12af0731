package cosign

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"sluice.dev/sluice/internal/registry/fetch"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// maxLayers is Kyverno's limit, so what it accepts fits. Package fetch bounds bytes and referrers.
	maxLayers = 1000
	// maxWastedTime bounds the time that one query spends on layers that do not verify,
	// which mostly take under a millisecond. Without it, content that is slow to check would
	// use up a review's time, and failurePolicy: Ignore would admit the image. One layer
	// counts for maxWastePerLayer at most, since it may have waited for a trusted root or a log.
	maxWastedTime    = 4 * time.Second
	maxWastePerLayer = 250 * time.Millisecond
	// maxOrdinaryBytes is several times the size of a signature. A layer up to this size that
	// takes little work wastes no time, however long a busy machine takes over it. So the
	// signatures of other keys, and the attestations of other types, cannot fail a good image.
	maxOrdinaryBytes = 32 << 10
	// maxParallelReads bounds the calls, and so the layers in memory, of one query.
	maxParallelReads = 4
)

// The types of layers, and of referrers.
const (
	simpleSigningType     = "application/vnd.dev.cosign.simplesigning.v1+json"
	envelopeType          = "application/vnd.dsse.envelope.v1+json"
	signatureArtifactType = "application/vnd.dev.cosign.artifact.sig.v1+json"
	// A bundle's type goes on with its version.
	bundleTypePrefix = "application/vnd.dev.sigstore.bundle"
	// Without the referrers API, cosign 3.0 lists a bundle under the type of its empty configuration.
	emptyType = "application/vnd.oci.empty.v1+json"
)

var errTooSlow = errors.New("the image has too many signatures that do not verify")

// search finds and checks what a repository holds for one query.
type search struct {
	repo    *fetch.Repository
	query   engine.SignatureQuery
	checker *checker
	// referrers asks the registry once for all formats.
	referrers func() ([]v1.Descriptor, error)
	// wasted is the time that went to layers that did not verify.
	wasted atomic.Int64
}

// outcome is a signature that verified, or the reason why something did not.
type outcome struct {
	signature engine.Signature
	err       error
	// unchecked marks what seems to be an attestation of the query's type, but could not be checked.
	unchecked bool
}

// reader turns a layer into a candidate.
type reader func(layer v1.Descriptor, content []byte) (*candidate, error)

func newSearch(ctx context.Context, repo *fetch.Repository, query engine.SignatureQuery, checker *checker) *search {
	referrers := sync.OnceValues(func() ([]v1.Descriptor, error) { return repo.Referrers(ctx, query.Digest) })
	return &search{repo: repo, query: query, checker: checker, referrers: referrers}
}

// format returns the outcomes of one format, with the signatures in the registry's order.
func (s *search) format(ctx context.Context, format engine.SignatureFormat) []outcome {
	attestations := s.query.PredicateType != ""
	switch {
	case format == engine.CosignTags && attestations:
		return s.tag(ctx, ".att", envelopeType, readEnvelope)
	case format == engine.CosignTags:
		return s.tag(ctx, ".sig", simpleSigningType, readSimpleSigning)
	case format == engine.CosignReferrers && !attestations:
		return s.referred(ctx, signatureArtifactType, simpleSigningType, readSimpleSigning)
	case format == engine.SigstoreBundles:
		return s.referred(ctx, bundleTypePrefix, bundleTypePrefix, readBundle)
	default:
		return nil
	}
}

// tag checks the layers of the tag that is named after the digest.
func (s *search) tag(ctx context.Context, suffix, layerType string, read reader) []outcome {
	tag := s.query.TagPrefix + strings.Replace(s.query.Digest, ":", "-", 1) + suffix
	layers, err := s.layers(ctx, tag, layerType)
	if err != nil {
		return []outcome{{err: err}}
	}
	return s.checkLayers(ctx, layers, read)
}

// referred checks the layers of the referrers that are of a type, or that are listed without one.
func (s *search) referred(ctx context.Context, artifactType, layerType string, read reader) []outcome {
	listed, err := s.referrers()
	if errors.Is(err, fetch.ErrNotFound) {
		return nil
	}
	if err != nil {
		return []outcome{{err: err}}
	}
	listed = slices.DeleteFunc(slices.Clone(listed), func(referrer v1.Descriptor) bool {
		untyped := referrer.ArtifactType == "" || referrer.ArtifactType == emptyType
		return !untyped && !strings.HasPrefix(referrer.ArtifactType, artifactType)
	})

	layers := make([][]v1.Descriptor, len(listed))
	errs := make([]error, len(listed))
	inParallel(len(listed), func(i int) {
		layers[i], errs[i] = s.layers(ctx, listed[i].Digest.String(), layerType)
	})
	outcomes := s.checkLayers(ctx, slices.Concat(layers...), read)
	for _, err := range errs {
		if err != nil {
			outcomes = append(outcomes, outcome{err: err})
		}
	}
	return outcomes
}

// layers returns a manifest's layers of one type. A manifest that is absent has none.
func (s *search) layers(ctx context.Context, tagOrDigest, layerType string) ([]v1.Descriptor, error) {
	_, content, err := s.repo.Manifest(ctx, tagOrDigest)
	if errors.Is(err, fetch.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if err := checkValues(content); err != nil {
		return nil, fmt.Errorf("malformed manifest %s: %w", tagOrDigest, err)
	}
	var manifest struct {
		Layers      []json.RawMessage `json:"layers"`
		Annotations map[string]string `json:"annotations"`
	}
	if err := json.Unmarshal(content, &manifest); err != nil {
		return nil, fmt.Errorf("malformed manifest %s: %w", tagOrDigest, err)
	}
	if len(manifest.Layers) > maxLayers {
		return nil, fmt.Errorf("manifest %s has %d layers, and the limit is %d", tagOrDigest, len(manifest.Layers), maxLayers)
	}
	var layers []v1.Descriptor
	for _, text := range manifest.Layers {
		// Each is decoded alone, so that a malformed one does not hide the others.
		var layer v1.Descriptor
		if json.Unmarshal(text, &layer) == nil && strings.HasPrefix(string(layer.MediaType), layerType) {
			if label := manifest.Annotations[bundlePredicateTypeAnnotation]; label != "" && layer.Annotations == nil {
				layer.Annotations = map[string]string{predicateTypeAnnotation: label}
			}
			layers = append(layers, layer)
		}
	}
	return layers, nil
}

// checkLayers returns an outcome for each layer. Signatures of one image mostly have the
// same content and differ in their annotations, so each content is read once.
func (s *search) checkLayers(ctx context.Context, layers []v1.Descriptor, read reader) []outcome {
	if len(layers) > maxLayers {
		return []outcome{{err: fmt.Errorf("the image's referrers have %d layers, and the limit is %d", len(layers), maxLayers)}}
	}
	sharing := map[v1.Hash][]int{}
	var blobs []v1.Descriptor
	for i, layer := range layers {
		if sharing[layer.Digest] == nil {
			blobs = append(blobs, layer)
		}
		sharing[layer.Digest] = append(sharing[layer.Digest], i)
	}
	// What is likely to answer the query comes first, in case the rest exceeds a limit.
	slices.SortStableFunc(blobs, func(a, b v1.Descriptor) int {
		return cmp.Or(cmp.Compare(s.rank(a), s.rank(b)), cmp.Compare(a.Size, b.Size))
	})

	outcomes := make([]outcome, len(layers))
	inParallel(len(blobs), func(n int) {
		content, err := s.repo.Blob(ctx, blobs[n])
		for _, i := range sharing[blobs[n].Digest] {
			if err == nil && time.Duration(s.wasted.Load()) > maxWastedTime {
				err = errTooSlow
			}
			if err != nil {
				outcomes[i] = outcome{err: err, unchecked: s.isLabelled(layers[i]) && !errors.Is(err, fetch.ErrNotFound)}
				continue
			}
			outcomes[i].signature, outcomes[i].err = s.checkLayer(ctx, layers[i], content, read)
			if errors.Is(outcomes[i].err, errTooManySearches) {
				outcomes[i].unchecked = s.query.PredicateType != ""
			}
		}
	})
	return outcomes
}

// isLabelled reports whether a layer says that it is an attestation of the query's type. The label is not signed.
func (s *search) isLabelled(layer v1.Descriptor) bool {
	return s.query.PredicateType != "" && layer.Annotations[predicateTypeAnnotation] == s.query.PredicateType
}

func (s *search) rank(layer v1.Descriptor) int {
	if s.isLabelled(layer) {
		return 0
	}
	return 1
}

// checkLayer returns a layer's signature, if it answers the query.
func (s *search) checkLayer(ctx context.Context, layer v1.Descriptor, content []byte, read reader) (_ engine.Signature, err error) {
	start, ordinary := time.Now(), false
	defer func() {
		if err != nil && !ordinary {
			s.wasted.Add(int64(min(time.Since(start), maxWastePerLayer)))
		}
	}()
	defer recoverTo(&err)
	if err := ctx.Err(); err != nil {
		return engine.Signature{}, fmt.Errorf("%w: %w", engine.ErrUnreachable, err)
	}
	candidate, err := read(layer, content)
	if err != nil {
		return engine.Signature{}, err
	}
	signature, err := candidate.claim(s.query)
	ordinary = len(content) <= maxOrdinaryBytes && (err != nil || s.needsOneCheck(candidate))
	if err != nil {
		return engine.Signature{}, err
	}
	signature.Signer, signature.Expires, err = s.checker.check(ctx, candidate)
	if err != nil {
		return engine.Signature{}, err
	}
	return signature, nil
}

// needsOneCheck reports whether a stranger's candidate is dismissed after one check at most,
// and without the use of a key or a chain that the stranger chose.
func (s *search) needsOneCheck(c *candidate) bool {
	if s.checker.key == nil {
		return len(c.certificates) == 0
	}
	return len(c.signatures) == 1
}

// inParallel calls work with each number below count, and waits for all the calls.
func inParallel(count int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(maxParallelReads)
	for i := range count {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait() // No call returns an error.
}
