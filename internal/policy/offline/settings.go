package offline

import (
	"errors"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/strict"
)

// readSettings decodes a file that holds one document of a kind, or none.
func readSettings[T any](path, kind string, into *T) (warnings []string, _ error) {
	documents, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return []string{emptyFile(path)}, nil
	}
	if len(documents) > 1 {
		return nil, faultOf(documents[1], "a %s file holds only one document", kind)
	}
	d := documents[0]
	if d.Object.GetAPIVersion() == "" || d.Object.GetKind() == "" {
		warnings = append(warnings, faultOf(d, "this form is deprecated; add apiVersion: cli.kyverno.io/v1alpha1 and kind: %s", kind).Error())
	}
	return warnings, Decode(d, into)
}

// emptyFile warns of an empty file, which is often the output of a step that failed.
func emptyFile(path string) string { return path + ": the file is empty" }

// Decode reads a document of one of the command line's own formats. Keys match
// in any case, and one that is unknown or repeated is an error.
func Decode[T any](source manifest.Document, into *T) error {
	errs := []error{Locate(source, strict.Decode(source.JSON(), into, nil, strict.Options{IgnoreCase: true}))}
	for _, repeated := range source.Warnings {
		errs = append(errs, repeated)
	}
	return errors.Join(errs...)
}

// Locate joins the problems of a document, each with its file and line.
func Locate(source manifest.Document, problems field.ErrorList) error {
	errs := make([]error, len(problems))
	for i, problem := range problems {
		errs[i] = &manifest.Error{Path: source.Path, Line: source.LineOf(problem.Field), Err: problem}
	}
	return errors.Join(errs...)
}
