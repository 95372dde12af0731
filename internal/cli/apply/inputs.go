// Package apply works out what policies would make of resources, for
// sluice apply. It reads files or a cluster, and never writes to one.
package apply

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/internal/cli/native"
	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

// Inputs say what to evaluate. A path is a file, a directory, or "-" for Stdin.
type Inputs struct {
	Policies, Exceptions, Targets, Definitions []string
	// Params are for the bindings of Kubernetes' own admission policies.
	Params []string
	// Payloads are files for the policies in JSON mode.
	Payloads []string
	// Resources are paths, or with a Cluster the names of the objects to read.
	Resources []string
	Stdin     io.Reader

	ExceptionsInPolicies, ExceptionsInResources bool

	ValuesFile, UserFile, ContextFile string
	// Variables are key=value pairs, in place of a ValuesFile.
	Variables []string

	// Cluster is nil for a run on files alone.
	Cluster *Cluster
	// Images reaches registries for the rules that verify images. With Registry, it
	// answers the lookups of image metadata too.
	Images   engine.Images
	Registry bool

	// AuditWarn counts a violation that would not be denied as a warning.
	AuditWarn bool
	Explain   bool
}

// Job is the loaded inputs.
type Job struct {
	Library  *offline.Library
	Payloads []offline.Payload
	// Warnings are about the inputs.
	Warnings []string

	// resources are outlines, as far as they are packed.
	resources []*unstructured.Unstructured
	packed    *packed
	evaluator offline.Evaluator
	auditWarn bool
	// mask hides the values of the Secrets that were loaded.
	mask output.Mask
}

// Load reads the inputs. Whatever cannot be read is an error, and so is finding no policy.
func Load(ctx context.Context, in Inputs) (*Job, error) {
	if err := in.checkPaths(); err != nil {
		return nil, err
	}
	job := &Job{auditWarn: in.AuditWarn, packed: newPacked()}
	var errs []error
	read := func(paths []string) []manifest.Document {
		documents, warnings, err := manifest.Read(paths, in.Stdin)
		job.Warnings = append(job.Warnings, warnings...)
		errs = append(errs, err)
		return documents
	}
	policies := read(in.Policies)
	exceptions := read(in.Exceptions)
	definitions := read(in.Definitions)
	params := read(in.Params)
	targets, err := job.readResources(in.Targets, in.Stdin)
	errs = append(errs, err)
	var resources []manifest.Document
	if in.Cluster == nil {
		resources, err = job.readResources(in.Resources, in.Stdin)
		errs = append(errs, err)
	}
	for _, path := range in.Payloads {
		payload, err := offline.ReadPayload(path, in.Stdin)
		job.Payloads = append(job.Payloads, payload)
		errs = append(errs, err)
	}
	errs = append(errs, job.loadSettings(in))
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}

	if in.ExceptionsInPolicies {
		policies, exceptions = moveExceptions(policies, exceptions)
	}
	if in.ExceptionsInResources {
		resources, exceptions = moveExceptions(resources, exceptions)
	}
	if job.Library, err = native.Load(ctx, native.Inputs{Policies: policies, Exceptions: exceptions, Params: params}); err != nil {
		return nil, err
	}
	if len(job.Library.Policies) == 0 {
		return nil, job.Library.NoPolicies(in.Policies, job.Warnings)
	}
	if len(job.Payloads) > 0 && !slices.ContainsFunc(job.Library.Policies, func(p *offline.Policy) bool { return p.Program == nil || p.JudgesPayloads() }) {
		return nil, errors.New("no policy judges payloads: none has evaluation.mode: JSON")
	}
	job.Warnings = append(job.Warnings, job.Library.Warnings...)
	job.evaluator.Library, job.evaluator.Explain = job.Library, in.Explain
	job.evaluator.Live = []string{"apiCall", "configMap"}
	job.evaluator.Images = in.Images
	if in.Registry {
		job.evaluator.Live = append(job.evaluator.Live, "imageRegistry")
	}
	return job, job.loadObjects(ctx, &in, definitions, targets, resources)
}

// readResources reads the files directly in each path.
func (j *Job) readResources(paths []string, stdin io.Reader) (resources []manifest.Document, _ error) {
	var errs []error
	for _, path := range paths {
		listing, err := manifest.ListShallow(path)
		errs = append(errs, err)
		j.Warnings = append(j.Warnings, listing.Warnings...)
		if len(listing.Files) == 0 {
			j.Warnings = append(j.Warnings, path+": no YAML or JSON files directly in this directory")
		}
		warnings, err := manifest.Scan(listing.Files, stdin, func(d manifest.Document) {
			resources = append(resources, j.packed.pack(d))
		})
		errs = append(errs, err)
		j.Warnings = append(j.Warnings, warnings...)
	}
	return resources, errors.Join(errs...)
}

func (in *Inputs) checkPaths() error {
	fromStdin := false
	for _, path := range slices.Concat(in.Policies, in.Exceptions, in.Targets, in.Definitions, in.Params, in.Resources, in.Payloads) {
		switch {
		case strings.HasPrefix(path, "https://"), strings.HasPrefix(path, "http://"):
			return fmt.Errorf("%s: only policies can come from a URL; download it, or pipe it to -", path)
		case path == "-" && fromStdin:
			return errors.New("only one input can come from standard input")
		case path == "-":
			fromStdin = true
		}
	}
	return nil
}

func moveExceptions(from, to []manifest.Document) (rest, exceptions []manifest.Document) {
	for _, d := range from {
		if load.ClassOf(d.Object) == load.Exception {
			to = append(to, d)
		} else {
			rest = append(rest, d)
		}
	}
	return rest, to
}

func (j *Job) loadSettings(in Inputs) error {
	var valuesErr, userErr error
	var valuesWarnings, userWarnings []string
	if in.ValuesFile != "" {
		j.evaluator.Values, valuesWarnings, valuesErr = offline.ReadValues(in.ValuesFile)
	} else {
		j.evaluator.Values = &offline.Values{GlobalValues: map[string]any{}}
	}
	if in.UserFile != "" {
		j.evaluator.User, userWarnings, userErr = offline.ReadUserInfo(in.UserFile)
	}
	j.Warnings = slices.Concat(j.Warnings, valuesWarnings, userWarnings)
	for _, pair := range in.Variables {
		key, text, found := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		if !found || key == "" {
			return fmt.Errorf("the variable %q is not key=value", pair)
		}
		j.evaluator.Values.GlobalValues[key] = strings.TrimSpace(text)
	}
	return errors.Join(valuesErr, userErr)
}

func (j *Job) loadObjects(ctx context.Context, in *Inputs, definitions, targets, resources []manifest.Document) error {
	for _, d := range slices.Concat(targets, resources) {
		for _, warning := range d.Warnings {
			j.Warnings = append(j.Warnings, warning.Error())
		}
		if fault, refused := kindFault(d); refused {
			return fault
		} else if fault != nil {
			j.Warnings = append(j.Warnings, fault.Error())
		}
	}
	memory := j.packed.cluster
	var given []*unstructured.Unstructured
	if in.ContextFile != "" {
		objects, warnings, err := memory.AddFile(in.ContextFile)
		if err != nil {
			return err
		}
		given = objects
		j.Warnings = append(j.Warnings, warnings...)
	}
	objects, err := memory.Resources(slices.Concat(definitions, targets, resources))
	if err != nil {
		return err
	}
	if live := in.Cluster; live == nil {
		j.packed.store(objects)
		namespaces := offline.NewCluster()
		namespaces.Add(given...)
		j.resources = objects[len(objects)-len(resources):]
		j.evaluator.Cluster = fileCluster{memory, namespaces}
	} else {
		if j.resources, err = live.resources(ctx, j.Library, in.Resources, j.packed); err != nil {
			return err
		}
		j.evaluator.Cluster = cluster.ReadOnly{Client: live.Client}
		if len(targets) > 0 {
			for i, outline := range objects {
				if objects[i], err = j.packed.unpack(outline); err != nil {
					return err
				}
			}
			j.evaluator.Targets = offline.NewObjects(objects[len(definitions):]...)
		}
	}
	if len(j.resources)+len(j.Payloads) == 0 {
		j.Warnings = append(j.Warnings, "found no resources")
	}
	j.evaluator.Resources = offline.Identities{}
	for _, resource := range j.resources {
		j.evaluator.Resources.Add(resource)
	}
	j.mask = output.NewMask(slices.Concat(given, objects, j.resources))
	return nil
}

// kindFault refuses a kind that no cluster can have, since no rule would match it
// and the run would pass. One that is only near a built-in kind is a fault to warn of.
func kindFault(d manifest.Document) (fault *manifest.Error, refused bool) {
	kind := d.Object.GetKind()
	intended := offline.IntendedKind(d.Object.GroupVersionKind().GroupKind())
	faultf := func(format string, args ...any) *manifest.Error {
		return &manifest.Error{Path: d.Path, Line: d.LineOf("kind"), Err: fmt.Errorf(format, args...)}
	}
	switch {
	case kind == "": // It is refused with the other faults of an object.
	case len(validation.IsDNS1035Label(strings.ToLower(kind))) > 0:
		return faultf("the kind %q is not valid: it may hold only ASCII letters, digits and hyphens", kind), true
	case intended != "":
		return faultf("unknown kind %q, did you mean %q?", kind, intended), strings.EqualFold(kind, intended)
	}
	return nil, false
}

// fileCluster is the cluster of a run on files. A Namespace of the Context file goes
// before one of that name among the resources and targets.
type fileCluster struct {
	engine.Cluster
	namespaces *offline.Cluster
}

func (f fileCluster) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace, err := f.namespaces.Namespace(ctx, name)
	if apierrors.IsNotFound(err) {
		return f.Cluster.Namespace(ctx, name)
	}
	return namespace, err
}
