package policycache

import (
	stdcmp "cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"sluice.dev/sluice/pkg/engine"
)

// fixture drives a cache as its reflectors would.
type fixture struct {
	Cluster
	metadata.Getter
	t        *testing.T
	cache    *Cache
	store    *store
	compiled int
	version  int
	crd      metav1.PartialObjectMetadata
	crdErr   error
}

func (f *fixture) Metadata() metadata.Interface                         { return f }
func (f *fixture) Resource(schema.GroupVersionResource) metadata.Getter { return f }

func (f *fixture) Get(context.Context, string, metav1.GetOptions, ...string) (*metav1.PartialObjectMetadata, error) {
	return &f.crd, f.crdErr
}

func (f *fixture) Compile(policy *unstructured.Unstructured) (*engine.Program, error) {
	f.compiled++
	switch policy.GetName() {
	case "invalid", "broken-validate", "broken-generate":
		return nil, errors.New("spec.rules: bad")
	case "panics":
		panic("boom")
	}
	return &engine.Program{Key: keyOf(policy.GetName())}, nil
}

func (*fixture) Salvage(policy *unstructured.Unstructured) *engine.Program {
	if policy.GetName() == "invalid" {
		return nil
	}
	return &engine.Program{Key: keyOf(policy.GetName()), AdmissionOnly: policy.GetName() == "broken-generate"}
}

func (f *fixture) CompileException(object *unstructured.Unstructured) (*engine.Exception, error) {
	program, err := f.Compile(object)
	if err != nil {
		return nil, err
	}
	return &engine.Exception{Key: program.Key}, nil
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func keyOf(name string) engine.Key { return engine.Key{Kind: "ClusterPolicy", Name: name} }

func (f *fixture) policy(name string) *unstructured.Unstructured {
	f.version++
	policy := &unstructured.Unstructured{}
	policy.SetName(name)
	policy.SetResourceVersion(strconv.Itoa(f.version))
	return policy
}

func newFixture(t *testing.T, names ...string) *fixture {
	f := &fixture{t: t}
	f.crd.UID = "first"
	f.cache = New(f, f, "*")
	f.store = f.cache.stores[0]
	f.store.define(f.crd.UID)
	var policies []any
	for _, name := range names {
		policies = append(policies, f.policy(name))
	}
	f.must(f.store.Replace(policies, strconv.Itoa(f.version)))
	if f.cache.publish(); f.cache.Synced() || f.cache.Snapshot().Deleted(keyOf("any")) {
		t.Fatal("published before every kind was listed")
	}
	for _, s := range f.cache.stores[1:] {
		f.must(s.Replace(nil, "1"))
	}
	if f.cache.publish(); !f.cache.Synced() {
		t.Fatal("not synced")
	}
	return f
}

func TestWhatRecompiles(t *testing.T) {
	type object = *unstructured.Unstructured
	for name, test := range map[string]struct {
		change     func(object)
		recompiles bool
	}{
		"status":      {func(p object) { p.Object["status"] = "new" }, false},
		"finalizers":  {func(p object) { p.SetFinalizers([]string{"a"}) }, false},
		"generation":  {func(p object) { p.SetGeneration(2) }, true},
		"uid":         {func(p object) { p.SetUID("other") }, true},
		"labels":      {func(p object) { p.SetLabels(map[string]string{"a": "b"}) }, true},
		"annotations": {func(p object) { p.SetAnnotations(map[string]string{"a": "b"}) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "p")
			before, policy := f.cache.Snapshot(), f.policy("p")
			test.change(policy)
			f.must(f.store.Update(policy))
			if ahead := f.cache.Loaded()["ClusterPolicy"] == "2"; ahead == test.recompiles {
				t.Errorf("before publishing, loaded is %v", f.cache.Loaded())
			}
			f.cache.publish()
			if (f.compiled == 2) != test.recompiles || (f.cache.Snapshot() != before) != test.recompiles || f.cache.Loaded()["ClusterPolicy"] != "2" {
				t.Errorf("%d compilations, loaded %v", f.compiled, f.cache.Loaded())
			}
		})
	}
}

func TestBackgroundWorkNeverSeesABrokenGenerateRule(t *testing.T) {
	snapshot := newFixture(t, "broken-validate", "broken-generate").cache.Snapshot()
	for name, runs := range map[string]bool{"broken-validate": true, "broken-generate": false} {
		entry, _ := snapshot.Entry(keyOf(name))
		if entry.Err == nil || !slices.Contains(snapshot.Enforced(), entry.Enforced()) {
			t.Errorf("%s is not both failed and enforced: %+v", name, entry)
		}
		if (entry.Program != nil) != runs || (snapshot.All().Program(keyOf(name)) != nil) != runs || snapshot.Deleted(keyOf(name)) {
			t.Errorf("%s: background work sees %+v", name, entry)
		}
	}
}

func TestABadPolicyFailsAlone(t *testing.T) {
	snapshot := newFixture(t, "good", "invalid", "panics").cache.Snapshot()
	for name, cause := range map[string]string{"invalid": "spec.rules", "panics": "boom"} {
		if entry, _ := snapshot.Entry(keyOf(name)); entry.Err == nil || !strings.Contains(entry.Err.Error(), cause) || snapshot.Deleted(keyOf(name)) {
			t.Errorf("%s: %+v", name, entry)
		}
	}
	if programs := snapshot.All().Programs(); len(programs) != 1 || programs[0].Key.Name != "good" {
		t.Errorf("programs: %v", programs)
	}
}

func TestOnlyADeletionInItsOwnRightIsDeleted(t *testing.T) {
	for name, test := range map[string]struct {
		change  func(*fixture)
		deleted bool
	}{
		"the CRD stays":          {func(*fixture) {}, true},
		"the CRD is going":       {func(f *fixture) { f.crd.DeletionTimestamp = &metav1.Time{} }, false},
		"the CRD is gone":        {func(f *fixture) { f.crdErr = apierrors.NewNotFound(schema.GroupResource{}, "") }, false},
		"the CRD is a new one":   {func(f *fixture) { f.crd.UID = "second" }, false},
		"the CRD cannot be read": {func(f *fixture) { f.crdErr = errors.New("timeout") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "watched", "relisted")
			test.change(f)
			f.must(f.store.Delete(f.policy("watched")))
			f.must(f.store.Replace(nil, "9"))
			_ = f.store.classifyRemovals(t.Context())
			f.store.define("second")
			f.cache.publish()
			s := f.cache.Snapshot()
			if len(s.Entries()) != 0 || s.Deleted(keyOf("watched")) != test.deleted || s.Deleted(keyOf("relisted")) != test.deleted {
				t.Errorf("entries %v, removedWithCRD %v", s.Entries(), s.removedWithCRD)
			}
		})
	}
}

func TestRoutes(t *testing.T) {
	var entries []Entry
	add := func(name string, program engine.Program, ruleTypes ...engine.RuleType) {
		program.Key = engine.Key{Kind: stdcmp.Or(program.Key.Kind, "ClusterPolicy"), Name: name}
		for _, ruleType := range ruleTypes {
			traits := engine.Traits{ConditionsAreLogic: program.Key.Kind != "ClusterPolicy"}
			program.Rules = append(program.Rules, &engine.Rule{Program: &program, Type: ruleType, Traits: traits})
		}
		entries = append(entries, Entry{Key: program.Key, Program: &program})
	}
	add("both", engine.Program{Admission: true}, engine.Validate, engine.Mutate, engine.Generate)
	add("existing", engine.Program{Admission: true, FailOpen: true}, engine.MutateExisting)
	add("scan-only", engine.Program{}, engine.Validate)
	add("own", engine.Program{Admission: true, MatchConditions: make([]registrationv1.MatchCondition, 1)}, engine.Validate)
	validating, mutating := engine.Key{Kind: "ValidatingPolicy"}, engine.Key{Kind: "NamespacedMutatingPolicy", Name: "slow"}
	add("cel", engine.Program{Key: validating, Admission: true}, engine.Validate, engine.Validate)
	add("slow", engine.Program{Key: mutating, Admission: true, OwnWebhook: true}, engine.Mutate, engine.MutateExisting)

	for _, path := range []string{"/mutate/ignore", "/mutate/fail/mpol", "/validate/ignore/ngpol"} {
		if NewSnapshot().Route(path) == nil {
			t.Errorf("%s is not served without policies", path)
		}
	}
	got := map[string][]string{}
	for path, programs := range members(entries) {
		for _, program := range programs {
			got[path.Path()] = append(got[path.Path()], program.Key.Name)
		}
	}
	want := map[string][]string{
		"/validate/fail":                          {"both"},
		"/validate/ignore":                        {"existing"},
		"/mutate/fail":                            {"both"},
		"/validate/fail/vpol":                     {"cel"},
		"/validate/fail/nmpol":                    {"slow"},
		"/mutate/fail/" + groupOf(mutating):       {"slow"},
		"/validate/fail/" + groupOf(keyOf("own")): {"own"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
