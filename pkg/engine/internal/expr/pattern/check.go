package pattern

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/expr/anchor"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Check returns the faults for which a validate pattern is refused, those of
// CheckMetadata included.
func Check(v value.Value, path *field.Path) field.ErrorList {
	return append(checkAnchors(v, path), CheckMetadata(v, path)...)
}

func checkAnchors(v value.Value, path *field.Path) field.ErrorList {
	var faults field.ErrorList
	for _, m := range v.Members() {
		at := path.Child(m.Key)
		switch kind, _ := anchor.Parse(m.Key); {
		case kind == anchor.Add:
			faults = append(faults, field.Forbidden(at, "unsupported anchor: +() belongs in a mutate patch"))
		case kind == anchor.Existence && len(m.Value.Items()) == 0:
			faults = append(faults, field.Invalid(at, m.Value.Any(), "an existence anchor needs a non-empty list"))
		}
		faults = append(faults, checkAnchors(m.Value, at)...)
	}
	for i, item := range v.Items() {
		faults = append(faults, checkAnchors(item, path.Index(i))...)
	}
	return faults
}

// CheckMetadata returns a fault for each of the object's own labels and
// annotations that a pattern or merge patch gives a value other than a string.
func CheckMetadata(v value.Value, path *field.Path) field.ErrorList {
	var faults field.ErrorList
	for _, section := range []string{"labels", "annotations"} {
		for _, m := range v.At("metadata", section).Members() {
			if m.Value.Kind() != value.KindString {
				at := path.Child("metadata", section).Key(m.Key)
				faults = append(faults, field.Invalid(at, m.Value.Any(), "labels and annotations must be strings"))
			}
		}
	}
	return faults
}
