package scan

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"sluice.dev/sluice/internal/policy/stored"
	"sluice.dev/sluice/pkg/engine"
)

var seed = maphash.MakeSeed()

// objectState is all that is kept of an object as it was last evaluated.
type objectState struct {
	version    string
	scanNumber int
	// content is a digest of the fields whose change calls for another visit.
	content uint64
}

// source is how an object came to be visited.
type source bool

const (
	listed  source = false
	watched source = true
)

// visit judges an object and stores its results. If that fails, the object's
// namespace is due for a scan.
func (k *kindScanner) visit(ctx context.Context, object *unstructured.Unstructured, from source) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	t, deps := k.target.Load(), &k.scanner.deps
	if ctx.Err() != nil || object.GetDeletionTimestamp() != nil || !t.covers(object.GetNamespace()) {
		return nil
	}
	last, known := k.seen[object.GetUID()]
	now := objectState{version: object.GetResourceVersion(), scanNumber: k.scanNumber, content: contentDigest(object)}
	if known && last.covers(now, from) {
		return nil
	}
	subject := engine.Ref{
		APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
	}
	results, err := k.evaluate(ctx, t, object)
	if err == nil {
		deps.Results.Scanned(subject, results)
		k.seen[subject.UID] = now
		err = deps.Reports.Put(ctx, subject, results, t.rules.Has)
	}
	if err != nil {
		k.due.add(subject.Namespace)
		return fmt.Errorf("%s: %w", subject, err)
	}
	return nil
}

// evaluate returns the results of the target's rules.
func (k *kindScanner) evaluate(ctx context.Context, t *target, object *unstructured.Unstructured) ([]engine.Result, error) {
	deps := &k.scanner.deps
	if !k.scanner.options.Filtered && deps.Filter.ExemptsObject(k.resource.Kind, object.GetNamespace(), object.GetName()) {
		return nil, nil
	}
	limited, cancel := context.WithTimeout(ctx, k.scanner.options.Timeout)
	defer cancel()
	results, err := stored.Validate(limited, deps.Engine, t.set, object)
	for _, policy := range t.mutating {
		if namespace := policy.Programs()[0].Key.Namespace; err == nil && (namespace == "" || namespace == object.GetNamespace()) {
			var more []engine.Result
			more, err = stored.Unapplied(limited, deps.Engine, policy, object)
			results = append(results, more...)
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err() // errors of cancelled lookups must not reach reports
	}
	return slices.DeleteFunc(results, func(r engine.Result) bool { return !t.rules.Has(r.Rule) || r.LeftOut() }), err
}

// covers reports whether visiting next would add nothing to the last visit. A listed
// object is skipped only if a newer version was visited during the same scan, since an
// earlier visit may have used older policies.
func (s objectState) covers(next objectState, from source) bool {
	order, err := resourceversion.CompareResourceVersion(s.version, next.version)
	newer := err == nil && order > 0
	if from == watched {
		return newer || s.content == next.content
	}
	return newer && s.scanNumber == next.scanNumber
}

// contentDigest leaves out what controllers write all day: status, the Node of a
// Pod, and metadata other than labels and annotations.
func contentDigest(object *unstructured.Unstructured) uint64 {
	content := maps.Clone(object.Object)
	delete(content, "status")
	metadata, _ := content["metadata"].(map[string]any)
	content["metadata"] = []any{metadata["labels"], metadata["annotations"]}
	if spec, _ := content["spec"].(map[string]any); spec["nodeName"] != nil {
		spec = maps.Clone(spec)
		delete(spec, "nodeName")
		content["spec"] = spec
	}
	var hash maphash.Hash
	hash.SetSeed(seed)
	_ = json.NewEncoder(&hash).Encode(content) // it was decoded from JSON
	return hash.Sum64()
}

func (k *kindScanner) beginScan() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.scanNumber++
}

func (k *kindScanner) forget(uid types.UID) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.seen, uid)
}

// forgetUnseen follows a full scan. It drops the objects whose deletion the watch
// missed.
func (k *kindScanner) forgetUnseen() {
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.seen, func(_ types.UID, s objectState) bool { return s.scanNumber != k.scanNumber })
}
