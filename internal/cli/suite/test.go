// Package suite runs kyverno-test.yaml files: it evaluates their policies on
// their resources, and judges each expected result.
//
// Kyverno's CLI lets many wrong expectations pass, and existing suites depend on
// that. Options.Strict fails them. Without it they pass, each with a warning.
package suite

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/cli/gitclone"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/policy/offline"
)

// Test is one document of a test file.
type Test struct {
	source   manifest.Document
	spec     testSpec
	warnings []string
	// fault is why the test did not load, if it did not.
	fault error
	// root is the top of the clone that holds the test, if one does.
	root string
}

type testSpec struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`

	Policies         []string        `json:"policies"`
	Exceptions       []string        `json:"exceptions"`
	Resources        []string        `json:"resources"`
	TargetResources  []string        `json:"targetResources"`
	ParamResources   []string        `json:"paramResources"`
	ClusterResources []string        `json:"clusterResources"`
	Variables        string          `json:"variables"`
	Values           *offline.Values `json:"values"`
	UserInfo         string          `json:"userinfo"`
	Context          string          `json:"context"`
	APICallResponses []apiResponse   `json:"apiCallResponses"`
	GlobalEntries    []globalEntry   `json:"globalContextEntries"`
	JSONPayload      string          `json:"jsonPayload"`
	JSONPayloads     []string        `json:"jsonPayloads"`
	Results          []expectation   `json:"results"`

	// Name is the old spelling of metadata.name.
	Name string `json:"name"`

	// These are known so that they can be refused by name.
	Checks        []any    `json:"checks"`
	HTTPPayloads  []string `json:"httpPayloads"`
	EnvoyPayloads []string `json:"envoyPayloads"`
}

// expectation is one entry of results.
type expectation struct {
	Policy        string                `json:"policy"`
	Rule          string                `json:"rule"`
	Kind          string                `json:"kind"`
	Resources     []string              `json:"resources"`
	ResourceSpecs []resourceSpec        `json:"resourceSpecs"`
	Operation     admissionv1.Operation `json:"operation"`
	Result        string                `json:"result"`

	PatchedResources       string   `json:"patchedResources"`
	GeneratedResource      string   `json:"generatedResource"`
	GeneratedResources     []string `json:"generatedResources"`
	CloneSourceResource    string   `json:"cloneSourceResource"`
	FailOnMissingResources bool     `json:"failOnMissingResources"`

	// A policy is found by its name, so these are accepted and not used.
	IsValidatingPolicy          bool `json:"isValidatingPolicy"`
	IsMutatingPolicy            bool `json:"isMutatingPolicy"`
	IsGeneratingPolicy          bool `json:"isGeneratingPolicy"`
	IsDeletingPolicy            bool `json:"isDeletingPolicy"`
	IsImageValidatingPolicy     bool `json:"isImageValidatingPolicy"`
	IsValidatingAdmissionPolicy bool `json:"isValidatingAdmissionPolicy"`
	IsMutatingAdmissionPolicy   bool `json:"isMutatingAdmissionPolicy"`

	// Old spellings. All but Namespace are moved to the new ones on loading.
	Status          string `json:"status"`
	Resource        string `json:"resource"`
	Namespace       string `json:"namespace"`
	PatchedResource string `json:"patchedResource"`

	line int
}

type resourceSpec struct {
	Group       string `json:"group"`
	Version     string `json:"version"`
	Kind        string `json:"kind"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	Subresource string `json:"subresource"`
}

var (
	results    = []string{"pass", "fail", "skip", "warn", "error"}
	operations = []admissionv1.Operation{admissionv1.Create, admissionv1.Update, admissionv1.Delete}
)

// parse reads a test, and names every mistake in it as its fault.
func parse(source manifest.Document) *Test {
	t := &Test{source: source}
	t.fault = offline.Decode(source, &t.spec)
	if t.fault != nil {
		t.spec.Metadata.Name = source.Object.GetName()
		return t
	}
	problems := append(t.convertOldFields(), t.spec.check()...)
	t.fault = offline.Locate(source, problems)
	return t
}

// convertOldFields moves old spellings to the new ones, and warns once of each.
func (t *Test) convertOldFields() (problems field.ErrorList) {
	warned := map[string]bool{}
	old := func(path *field.Path, advice string) {
		if !warned[advice] {
			warned[advice] = true
			t.warnings = append(t.warnings, fmt.Sprintf("%s:%d: %s is an old spelling: %s", t.source.Path, t.source.LineOf(path.String()), path, advice))
		}
	}
	move := func(path *field.Path, from string, name string, to *string) {
		if from == "" {
			return
		}
		if *to != "" && *to != from {
			problems = append(problems, field.Invalid(path, from, "contradicts "+name))
		}
		*to = from
		old(path, "write "+name)
	}
	if t.spec.APIVersion == "" || t.spec.Kind == "" {
		t.warnings = append(t.warnings, fmt.Sprintf("%s:%d: a test should have apiVersion: cli.kyverno.io/v1alpha1 and kind: Test", t.source.Path, t.source.Line))
	}
	if t.spec.Metadata.Name == "" {
		move(field.NewPath("name"), t.spec.Name, "metadata.name", &t.spec.Metadata.Name)
	}
	for i := range t.spec.Results {
		e, path := &t.spec.Results[i], field.NewPath("results").Index(i)
		e.line = t.source.LineOf(path.String())
		move(path.Child("status"), e.Status, "result", &e.Result)
		move(path.Child("patchedResource"), e.PatchedResource, "patchedResources", &e.PatchedResources)
		if e.Resource != "" {
			e.Resources = append(e.Resources, e.Resource)
			old(path.Child("resource"), "write resources, as a list")
		}
		if e.Namespace != "" {
			old(path.Child("namespace"), "write namespace/name in resources")
		}
	}
	return problems
}

func (s *testSpec) check() (problems field.ErrorList) {
	for _, f := range []struct {
		name string
		set  bool
	}{
		{"checks", len(s.Checks) > 0},
		{"httpPayloads", len(s.HTTPPayloads) > 0},
		{"envoyPayloads", len(s.EnvoyPayloads) > 0},
	} {
		if f.set {
			problems = append(problems, field.Forbidden(field.NewPath(f.name), "not supported by Sluice"))
		}
	}
	for i := range s.Results {
		e, path := &s.Results[i], field.NewPath("results").Index(i)
		if e.Operation != "" && !slices.Contains(operations, e.Operation) {
			problems = append(problems, field.NotSupported(path.Child("operation"), e.Operation, operations))
		}
	}
	for i := range s.APICallResponses {
		problems = append(problems, s.APICallResponses[i].check(field.NewPath("apiCallResponses").Index(i))...)
	}
	for i := range s.GlobalEntries {
		problems = append(problems, s.GlobalEntries[i].check(field.NewPath("globalContextEntries").Index(i))...)
	}
	return problems
}

// name is the test's own, or else that of its directory.
func (t *Test) name() string {
	if t.spec.Metadata.Name != "" {
		return t.spec.Metadata.Name
	}
	return filepath.Base(filepath.Dir(t.source.Path))
}

// Confine keeps the paths of a test inside the clone that holds it, if one of roots does.
func (t *Test) Confine(roots []string) {
	for _, root := range roots {
		if gitclone.Contains(root, t.source.Path) {
			t.root = root
		}
	}
}

// resolve returns where a path in the test points. In a clone, / is the top of the clone, and so is its parent.
func (t *Test) resolve(path string) string {
	switch {
	case isURL(path), filepath.IsAbs(path) && t.root == "":
		return path
	case filepath.IsAbs(path):
		return filepath.Join(t.root, filepath.Clean(path))
	}
	dir := filepath.Dir(t.source.Path)
	// If the test was reached through a link, ".." is the parent of the link's target.
	if target, err := filepath.EvalSymlinks(dir); err == nil && !filepath.IsLocal(path) {
		dir = target
	}
	if t.root != "" {
		return filepath.Join(t.root, filepath.Join("/", strings.TrimPrefix(dir, t.root), path))
	}
	return filepath.Join(dir, path)
}
