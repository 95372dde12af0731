package offline

import (
	"errors"

	"sluice.dev/sluice/internal/manifest"
	"sluice.dev/sluice/internal/strict"
)

// readSettings decodes a file that holds one document of a kind, or none.
func readSettings[T any](path, kind string, into *T) (warnings []string, _ error) {
	documents, err := manifest.ReadFile(path)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	if len(documents) > 1 {
		return nil, faultOf(documents[1], "a %s file holds only one document", kind)
	}
	d := documents[0]
	if d.Object.GetAPIVersion() == "" || d.Object.GetKind() == "" {
		warnings = append(warnings, faultOf(d, "this form is deprecated; add apiVersion: cli.kyverno.io/v1alpha1 and kind: %s", kind).Error())
	}
	var errs []error
	for _, repeated := range d.Warnings {
		errs = append(errs, repeated)
	}
	for _, fault := range strict.Decode(d.JSON(), into, nil, strict.Options{IgnoreCase: true}) {
		errs = append(errs, &manifest.Error{Path: d.Path, Line: d.LineOf(fault.Field), Err: fault})
	}
	return warnings, errors.Join(errs...)
}
