package policycache

import (
	"crypto/sha256"
	"fmt"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"errors"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/pkg/engine"
)

// store holds the policies or exceptions of one kind. A reflector feeds it
// directly, since an informer would keep every raw object beside its program.
type store struct {
	cache *Cache
	kind  kinds.Kind
	// exceptions says that the store holds exceptions, and not policies.
	exceptions bool
	// namespace is the only one that is watched, unless it is empty.
	namespace string
	log       logr.Logger

	listed  bool
	records map[engine.Key]record
	// seen is the resource version of records, and loaded that of the snapshot.
	seen, loaded string

	// definition is the UID of the CRD, or empty if it is missing or being deleted.
	definition types.UID
	// removed holds the policies that were deleted for a reason not yet known, each
	// with the UID that the CRD had then.
	removed map[engine.Key]types.UID
	// removedWithCRD holds those that turned out to be deleted along with their CRD.
	removedWithCRD map[engine.Key]bool
}

type record struct {
	Entry
	// exception takes the place of Program in a store of exceptions.
	exception *engine.Exception
	// inputs is a digest of all that makes a policy compile differently.
	inputs [sha256.Size]byte
}

func newStore(cache *Cache, kind kinds.Kind) *store {
	return &store{
		cache:          cache,
		kind:           kind,
		records:        map[engine.Key]record{},
		removed:        map[engine.Key]types.UID{},
		removedWithCRD: map[engine.Key]bool{},
	}
}

// Add implements cache.ReflectorStore.
func (s *store) Add(object any) error { return s.Update(object) }

// Update implements cache.ReflectorStore.
func (s *store) Update(object any) error {
	policy := object.(*unstructured.Unstructured)
	version := policy.GetResourceVersion()
	r, changed := s.recordOf(policy)
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if changed {
		s.put(r)
	}
	s.advance(version)
	return nil
}

// Delete implements cache.ReflectorStore.
func (s *store) Delete(object any) error {
	policy := object.(*unstructured.Unstructured)
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	s.remove(s.keyOf(policy))
	s.advance(policy.GetResourceVersion())
	return nil
}

// Replace implements cache.ReflectorStore.
func (s *store) Replace(objects []any, version string) error {
	records := make(map[engine.Key]record, len(objects))
	for _, object := range objects {
		policy := object.(*unstructured.Unstructured)
		r, _ := s.recordOf(policy)
		// Versions go back when etcd is restored.
		r.ResourceVersion = policy.GetResourceVersion()
		records[r.Key] = r
	}
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	for key := range s.records {
		if _, kept := records[key]; !kept {
			s.remove(key)
		}
	}
	for _, r := range records {
		s.put(r)
	}
	s.listed = true
	s.cache.edited()
	s.advance(version)
	return nil
}

// Resync implements cache.ReflectorStore.
func (s *store) Resync() error { return nil }

func (s *store) put(r record) {
	s.records[r.Key] = r
	delete(s.removed, r.Key)
	delete(s.removedWithCRD, r.Key)
	s.cache.edited()
}

func (s *store) remove(key engine.Key) {
	delete(s.records, key)
	if !s.exceptions { // nothing is cleaned up after one, so why it went does not matter
		s.removed[key] = s.definition
	}
	s.cache.edited()
}

func (s *store) advance(version string) {
	s.seen = version
	if s.cache.edits == s.cache.published {
		s.loaded = version
	}
}

func (s *store) keyOf(policy *unstructured.Unstructured) engine.Key {
	return engine.Key{Kind: s.kind.Name, Namespace: policy.GetNamespace(), Name: policy.GetName()}
}

// recordOf compiles a policy, unless the store has it as it is.
func (s *store) recordOf(policy *unstructured.Unstructured) (r record, changed bool) {
	key := s.keyOf(policy)
	// fmt prints maps in the order of their keys.
	inputs := sha256.Sum256(fmt.Appendf(nil, "%s %d %q %q", policy.GetUID(), policy.GetGeneration(), policy.GetLabels(), policy.GetAnnotations()))
	s.cache.mu.Lock()
	r = s.records[key]
	s.cache.mu.Unlock()
	if r.inputs == inputs {
		return r, false
	}
	r = record{inputs: inputs, Entry: Entry{
		Key:             key,
		UID:             policy.GetUID(),
		Generation:      policy.GetGeneration(),
		Resource:        s.kind.Resource,
		ResourceVersion: policy.GetResourceVersion(),
		Edited:          lastEdit(policy),
	}}
	if s.exceptions {
		s.compileException(policy, &r)
	} else {
		s.compilePolicy(policy, &r)
	}
	if panicked, ok := errors.AsType[*load.PanicError](r.Err); ok {
		s.log.Error(panicked, "The compiler panicked", "stack", panicked.Stack)
	}
	return r, true
}

func (s *store) compileException(object *unstructured.Unstructured, r *record) {
	log := s.log.WithValues("exception", r.Key.String(), "generation", r.Generation)
	r.exception, r.Err = s.cache.loader.Exception(object)
	if r.Err != nil {
		log.Error(r.Err, "An exception does not compile, and excepts nothing")
		return
	}
	log.V(1).Info("Compiled an exception")
}

func (s *store) compilePolicy(object *unstructured.Unstructured, r *record) {
	log := s.log.WithValues("policy", r.Key.String(), "generation", r.Generation)
	r.Program, r.Err = s.cache.loader.StoredPolicy(object)
	if r.Err == nil {
		log.V(1).Info("Compiled a policy")
		return
	}
	log.Error(r.Err, "A policy does not compile, and is enforced rule by rule")
	if r.Program != nil && r.Program.AdmissionOnly {
		r.admissionOnly = r.Program
		r.Program = nil
	}
}
