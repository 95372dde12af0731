package suite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/cli/native"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

// load reads all that the test names, except the expected objects.
func (r *run) load(ctx context.Context) (err error) {
	spec, e := &r.test.spec, &r.evaluator
	e.Cluster, e.Images, e.Values = r.cluster, r.Images, spec.Values
	if e.Live, err = r.mock(); err != nil {
		return err
	}
	policies, err := r.policyDocuments()
	if err != nil {
		return fmt.Errorf("policies: %w", err)
	}
	exceptions, err := r.documents(spec.Exceptions...)
	if err != nil {
		return fmt.Errorf("exceptions: %w", err)
	}
	params, err := r.documents(spec.ParamResources...)
	if err != nil {
		return fmt.Errorf("paramResources: %w", err)
	}
	inputs := native.Inputs{Policies: policies, Exceptions: exceptions, Params: params, ListParams: !r.Strict}
	if e.Library, err = native.Load(ctx, inputs); err != nil {
		return err
	}
	if err := r.checkPolicies(); err != nil {
		return err
	}

	var warnings []string
	if e.Values == nil && spec.Variables != "" {
		if e.Values, warnings, err = offline.ReadValues(r.test.resolve(spec.Variables)); err != nil {
			return fmt.Errorf("variables: %w", err)
		}
		r.note(warnings...)
	} else if spec.Variables != "" {
		r.warn(r.test.source.LineOf("variables"), "%s is not read, since the test has inline values", spec.Variables)
	}
	if spec.UserInfo != "" {
		if e.User, warnings, err = offline.ReadUserInfo(r.test.resolve(spec.UserInfo)); err != nil {
			return fmt.Errorf("userinfo: %w", err)
		}
		r.note(warnings...)
	}
	if err := r.loadResources(); err != nil {
		return fmt.Errorf("resources: %w", err)
	}
	if err := r.loadPayloads(); err != nil {
		return fmt.Errorf("jsonPayloads: %w", err)
	}
	targets, err := r.objects(spec.TargetResources...)
	if err != nil {
		return fmt.Errorf("targetResources: %w", err)
	}
	targets = append(targets, r.resources...)
	if len(targets) > 0 {
		e.Targets = offline.NewObjects(targets...)
	}
	r.targetNames = map[string]bool{}
	for _, target := range targets {
		for _, name := range namesOf(target) {
			r.targetNames[name] = true
		}
	}
	return r.loadSources()
}

// checkPolicies fails on a policy that does not fit its schema, and warns of a
// refused one that no expectation would reveal.
func (r *run) checkPolicies() error {
	r.note(r.evaluator.Library.Warnings...)
	for _, policy := range r.evaluator.Library.Policies {
		named := func(e expectation) bool { return withoutNamespace(e.Policy) == policy.Key.Name }
		if policy.Malformed() {
			return fmt.Errorf("policy %s: %s", policy.Key, strings.Join(policy.Problems(), "\n"))
		} else if policy.Program == nil && !slices.ContainsFunc(r.test.spec.Results, named) {
			r.warn(r.test.source.LineOf("policies"), "policy %s is left out: %s", policy.Key, strings.Join(policy.Problems(), "; "))
		}
	}
	return nil
}

// policyDocuments passes over a document that does not parse, if others beside
// it do and the run is not strict. An expectation of a policy that is lost that way fails.
func (r *run) policyDocuments() (all []manifest.Document, _ error) {
	for _, path := range r.test.spec.Policies {
		documents, err := r.read(path)
		if err != nil && len(documents) == 0 {
			return nil, err
		}
		if err != nil {
			r.unchecked(Row{Line: r.test.source.LineOf("policies"), Resource: path}, "not every policy was read: %s", strings.ReplaceAll(err.Error(), "\n", "; "))
		}
		all = append(all, documents...)
	}
	return all, nil
}

func (r *run) documents(paths ...string) (all []manifest.Document, _ error) {
	for _, path := range paths {
		documents, err := r.read(path)
		if err != nil {
			return nil, err
		}
		all = append(all, documents...)
	}
	return all, nil
}

// objects reads files of Kubernetes objects. The objects are shared and read-only.
func (r *run) objects(paths ...string) (all []*unstructured.Unstructured, _ error) {
	for _, path := range paths {
		file := r.file(path)
		if file.err != nil {
			return nil, file.err
		}
		all = append(all, file.objects...)
	}
	return all, nil
}

// file reads a file of Kubernetes objects, once.
func (r *run) file(path string) *objectFile {
	if file, found := r.files[path]; found {
		return file
	}
	var objects []*unstructured.Unstructured
	documents, err := r.documents(path)
	if err == nil {
		objects, err = r.cluster.Resources(documents)
	}
	if err != nil {
		r.files[path] = &objectFile{err: err}
	} else {
		r.files[path] = newObjectFile(objects)
	}
	return r.files[path]
}

func (r *run) loadResources() error {
	paths, err := r.resourcePaths()
	if err != nil {
		return err
	}
	line := r.test.source.LineOf("resources")
	r.evaluator.Resources = offline.Identities{}
	loaded := map[string]*unstructured.Unstructured{}
	for i, path := range paths {
		objects, err := r.objects(path)
		if i > 0 && errors.Is(err, fs.ErrNotExist) {
			r.unchecked(Row{Line: line, Resource: path}, "the resource file %s does not exist", path)
		} else if err != nil {
			return err
		}
		for _, object := range objects {
			if !r.evaluator.Resources.Add(object) {
				if !agrees(loaded[identify(object)], object) {
					r.unchecked(Row{Line: line, Resource: identify(object)}, "%s is defined again in %s, differently; only the first is tested", identify(object), path)
				}
				continue
			}
			r.resources = append(r.resources, object)
			loaded[identify(object)] = object
		}
	}
	return nil
}

// loadPayloads names each payload by its path as written.
func (r *run) loadPayloads() error {
	paths := r.test.spec.JSONPayloads
	if single := r.test.spec.JSONPayload; single != "" && !slices.Contains(paths, single) {
		paths = append([]string{single}, paths...)
	}
	for _, path := range paths {
		payload, err := offline.ReadPayload(r.test.resolve(path), nil)
		if err != nil {
			return err
		}
		payload.Name = path
		r.payloads = append(r.payloads, payload)
	}
	return nil
}

// resourcePaths replaces a leading directory by the files directly in it. As in
// Kyverno's CLI, its subdirectories are not read.
func (r *run) resourcePaths() ([]string, error) {
	listed := r.test.spec.Resources
	if len(listed) == 0 {
		return nil, nil
	}
	dir := r.test.resolve(listed[0])
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return listed, nil //nolint:nilerr // Reading the file reports the error.
	}
	listing, err := manifest.ListShallow(dir)
	r.note(listing.Warnings...)
	var paths []string
	inDir := map[string]bool{}
	for _, file := range listing.Files {
		path := filepath.Join(listed[0], filepath.Base(file))
		paths = append(paths, path)
		inDir[path] = true
	}
	for _, path := range listed[1:] {
		if !inDir[filepath.Clean(path)] {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// loadSources gives each generate rule the clone sources of the first
// expectation that names it and has any.
func (r *run) loadSources() error {
	all := r.test.spec.Results
	for i := range all {
		if path := all[i].CloneSourceResource; path != "" && r.file(path).err != nil {
			return fmt.Errorf("results[%d].cloneSourceResource: %w", i, r.file(path).err)
		}
	}
	sources := map[*engine.Rule]*offline.Objects{}
	r.evaluator.Sources = func(rule *engine.Rule) *offline.Objects {
		if sources[rule] == nil {
			sources[rule] = offline.NewObjects(r.sourcesOf(rule)...)
		}
		return sources[rule]
	}
	return nil
}

func (r *run) sourcesOf(rule *engine.Rule) []*unstructured.Unstructured {
	for i := range r.test.spec.Results {
		e := &r.test.spec.Results[i]
		if e.CloneSourceResource != "" && e.coversRule(rule) && len(r.file(e.CloneSourceResource).objects) > 0 {
			return r.file(e.CloneSourceResource).objects
		}
	}
	return nil
}
